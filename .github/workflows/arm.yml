name: Measure on Arm

on:
  workflow_dispatch:
    inputs:
      matchers:
        description: Matchers, separated by commas
        default: orb,sift,xfeat,aliked-lightglue,loftr,eloftr,matchanything,clidd
      minutes:
        description: Minutes of measuring, up to 330
        type: number
        default: 120

permissions:
  contents: read

jobs:
  measure:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # PoseLib and pycolmap are left out, as they may lack wheels for aarch64.
      - run: pip install ".[learned,onnx]"
      - run: matchbench doctor
      - run: >-
          matchbench contribute --platform "GitHub Arm runner, $(nproc) cores" --device cpu
          --matchers "$MATCHERS" --minutes "$MINUTES"
        env:
          MATCHERS: ${{ inputs.matchers }}
          MINUTES: ${{ inputs.minutes }}
      - uses: actions/upload-artifact@v4
        with:
          name: contribution
          path: matchbench-contribution/*.zip
          if-no-files-found: error
      - run: matchbench merge matchbench-contribution/*.zip -o data && matchbench verify data
