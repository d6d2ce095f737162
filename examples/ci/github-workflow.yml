# Copy this to .github/workflows/envclone.yml, and name the repository and commit that you take envclone from.
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: envclone-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true
jobs:
  envclone:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - id: envclone
        uses: OWNER/envclone@COMMIT
        with:
          directory: .
      - uses: actions/upload-artifact@v4
        if: ${{ always() && steps.envclone.outputs.junit }}
        with:
          name: envclone
          path: |
            ${{ steps.envclone.outputs.junit }}
            ${{ steps.envclone.outputs.summary }}
