# SPDX-License-Identifier: MIT
# A job for a project whose CMake calls find_package(verbsim). It has not been run on GitLab.
# Copy it into .gitlab-ci.yml, and set the CI/CD variable VERBSIM_URL to verbsim's git URL.
rdma-tests:
  image: debian:12
  timeout: 30m
  before_script:
    - apt-get update
    - apt-get install -y --no-install-recommends ca-certificates git g++
    - git clone --depth 1 "${VERBSIM_URL:?set it to the git URL of verbsim}" /tmp/verbsim
    - /tmp/verbsim/scripts/build -DVERBSIM_TESTS=OFF
    - cmake --install /tmp/verbsim/build
    - verbsim doctor
  script:
    - cmake -S . -B build
    - cmake --build build --parallel "$(nproc)"
    # Without CMake: verbsim run -- make check
    - ctest --test-dir build --output-on-failure --no-tests=error --output-junit junit.xml
  artifacts:
    when: always
    reports:
      junit: build/junit.xml
