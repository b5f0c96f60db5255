# SPDX-License-Identifier: MIT
# A job for a project whose CMake calls find_package(verbsim). It has not been run on GitHub.
# Copy it into .github/workflows/, and set the repository variable VERBSIM_URL to verbsim's git URL.
name: RDMA tests
on: [push, pull_request]
permissions:
  contents: read

jobs:
  rdma-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Install verbsim
        env:
          VERBSIM_URL: ${{ vars.VERBSIM_URL }}
        run: |
          git clone --depth 1 "${VERBSIM_URL:?set it to the git URL of verbsim}" "$RUNNER_TEMP/verbsim"
          "$RUNNER_TEMP/verbsim/scripts/build" -DVERBSIM_TESTS=OFF
          sudo cmake --install "$RUNNER_TEMP/verbsim/build"
          verbsim doctor
      - name: Build
        run: |
          cmake -S . -B build
          cmake --build build --parallel "$(nproc)"
      # Without CMake: verbsim run -- make check
      - name: Test
        run: ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)"
