name: envclone ci
description: Check a branch's contracts against its base, and run the experiments that its changes reach.
branding: {icon: copy, color: blue}
inputs:
  directory:
    description: The project's folder.
    default: "."
  base:
    description: The ref to compare with. By default it follows from the event.
    default: ""
  all:
    description: Run every experiment, whatever has changed. true or false.
    default: "false"
  require-proof:
    description: Fail if an edge is unknown or has no schema. true or false.
    default: "false"
  strict:
    description: Take a sender to send whatever its schema allows. true or false.
    default: "false"
  runtime:
    description: What runs the services. By default the project says.
    default: ""
  context:
    description: The Kubernetes context. By default the project says.
    default: ""
  fail-on-findings:
    description: Fail if an open finding has no owner, or is overdue. true or false.
    default: "false"
  journal:
    description: A journal file. It is imported first if it exists, and written at the end.
    default: ""
outputs:
  junit:
    description: The path of the JUnit report.
    value: ${{ steps.ci.outputs.junit }}
  summary:
    description: The path of the Markdown summary.
    value: ${{ steps.ci.outputs.summary }}
runs:
  using: composite
  # Inputs reach the shell only as variables, so none of them can become a command.
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false
    - id: install
      name: Install envclone, unless the job has
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if ! program=$(command -v envclone); then
          "$PYTHON" -m venv "$RUNNER_TEMP/envclone-venv"
          "$RUNNER_TEMP/envclone-venv/bin/pip" install --quiet --disable-pip-version-check \
            --constraint "$GITHUB_ACTION_PATH/constraints.txt" "${GITHUB_ACTION_PATH}[all]"
          program=$RUNNER_TEMP/envclone-venv/bin/envclone
        fi
        echo "program=$program" >> "$GITHUB_OUTPUT"
    - id: import
      name: Import the journal
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_JOURNAL: ${{ inputs.journal }}
      run: |
        case $INPUT_JOURNAL in
          "" | /*) file=$INPUT_JOURNAL ;;
          *) file=$PWD/$INPUT_JOURNAL ;;
        esac
        echo "file=$file" >> "$GITHUB_OUTPUT"
        if [ -e "$file" ]; then "$PROGRAM" -C "$INPUT_DIRECTORY" journal import "$file"; fi
    - id: ci
      name: envclone ci
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ALL: ${{ inputs.all }}
        INPUT_REQUIRE_PROOF: ${{ inputs.require-proof }}
        INPUT_FAIL_ON_FINDINGS: ${{ inputs.fail-on-findings }}
        INPUT_RUNTIME: ${{ inputs.runtime }}
        INPUT_CONTEXT: ${{ inputs.context }}
        INPUT_STRICT: ${{ inputs.strict }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/envclone-XXXXXX")
        printf 'junit=%s\nsummary=%s\n' "$reports/junit.xml" "$reports/summary.md" >> "$GITHUB_OUTPUT"
        options=(--junit "$reports/junit.xml" --summary "$reports/summary.md")
        flag() {
          case $2 in
            true) options+=("--$1") ;;
            false | "") ;;
            *) echo "::error::the input $1 must be true or false" && exit 2 ;;
          esac
        }
        flag all "$INPUT_ALL"
        flag fail-on-findings "$INPUT_FAIL_ON_FINDINGS"
        flag require-proof "$INPUT_REQUIRE_PROOF"
        flag strict "$INPUT_STRICT"
        if [ -n "$INPUT_BASE" ]; then options+=("--base=$INPUT_BASE"); fi
        if [ -n "$INPUT_RUNTIME" ]; then options+=("--runtime=$INPUT_RUNTIME"); fi
        if [ -n "$INPUT_CONTEXT" ]; then options+=("--context=$INPUT_CONTEXT"); fi
        # With exec, the signal of a cancelled job reaches envclone, not the shell.
        exec "$PROGRAM" -C "$INPUT_DIRECTORY" ci "${options[@]}"
    - id: gc
      name: Remove what a killed run has left
      if: ${{ always() && steps.install.outcome == 'success' }}
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
      run: '"$PROGRAM" gc'
    - id: export
      name: Export the journal
      # A file that could not be imported must not be replaced by one without its history.
      if: ${{ always() && steps.import.outcome == 'success' }}
      shell: bash
      env:
        PROGRAM: ${{ steps.install.outputs.program }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        FILE: ${{ steps.import.outputs.file }}
      run: if [ -n "$FILE" ]; then "$PROGRAM" -C "$INPUT_DIRECTORY" journal export "$FILE"; fi
