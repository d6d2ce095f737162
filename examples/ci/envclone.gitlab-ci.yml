# Include this from .gitlab-ci.yml, and set ENVCLONE_PACKAGE to what pip can install envclone from, such as
# git+https://git.example.test/envclone@COMMIT. Leave it unset if the job's image has envclone.
envclone:
  image: python:3.11
  interruptible: true
  variables:
    ENVCLONE_DIRECTORY: "."
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # The merge request's own pipeline covers this push.
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push"
      when: never
    - if: $CI_COMMIT_BRANCH
  script:
    - if [ -n "${ENVCLONE_PACKAGE:-}" ]; then python -m pip install --quiet "envclone[all] @ $ENVCLONE_PACKAGE"; fi
    - envclone -C "$ENVCLONE_DIRECTORY" ci --junit "$CI_PROJECT_DIR/envclone.xml" --summary "$CI_PROJECT_DIR/envclone.md"
  after_script:
    # For a run that was killed before it could remove its clones.
    - envclone gc
  artifacts:
    when: always
    paths: [envclone.xml, envclone.md]
    reports:
      junit: envclone.xml
