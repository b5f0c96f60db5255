# SPDX-License-Identifier: MIT
# An image with verbsim and the stock RDMA tools. It has not been built by a container engine.
# From the top of the checkout: docker build -f ci/Dockerfile -t verbsim .
FROM debian:12 AS build
COPY . /source
RUN /source/scripts/install-packages build package \
    && BUILD_DIR=/build /source/scripts/build -DVERBSIM_TESTS=OFF \
    && cpack --config /build/CPackConfig.cmake -G DEB -B /packages

FROM debian:12-slim
COPY --from=build /packages/*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends /tmp/verbsim_*.deb \
        libibverbs-dev librdmacm-dev ibverbs-utils rdmacm-utils perftest \
    && rm -rf /tmp/verbsim_*.deb /var/lib/apt/lists/*
CMD ["verbsim", "doctor"]
