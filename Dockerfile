FROM swift:6.3-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
WORKDIR /belfry
COPY Makefile Package.swift ./
COPY scripts scripts
RUN make build-packages
# SwiftPM wants every target's folder, and the binary embeds the files in Web.
COPY Benchmarks Benchmarks
COPY Tests Tests
COPY Web Web
COPY Sources Sources
COPY Packaging Packaging
RUN make package

FROM debian:bookworm-slim
COPY --from=build /belfry/.build/packages/*.deb /tmp/
# Kubernetes' runAsNonRoot needs a user by number.
RUN useradd --uid 6001 --user-group --home-dir /var/lib/belfry --shell /usr/sbin/nologin belfry \
    && apt-get update && apt-get install --yes --no-install-recommends /tmp/*.deb \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/*
USER 6001:6001
ENV BELFRY_HOST=0.0.0.0 BELFRY_DATA_DIR=/var/lib/belfry
VOLUME /var/lib/belfry
EXPOSE 6001
ENTRYPOINT ["belfry"]
