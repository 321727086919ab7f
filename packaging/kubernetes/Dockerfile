# From the project's root:  docker build -f packaging/kubernetes/Dockerfile -t baton .
FROM debian:12 AS build
COPY . /baton
RUN /baton/scripts/package

FROM debian:12-slim
COPY --from=build /baton/build/baton_*.deb /tmp/
# A fixed number, which a pod's security context can name.
RUN groupadd --system --gid 450 baton \
 && useradd --system --uid 450 --gid 450 baton \
 && apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates /tmp/baton_*.deb \
 && rm -rf /tmp/baton_*.deb /var/lib/apt/lists/*
USER 450
VOLUME /var/lib/baton
EXPOSE 5672 7450 7451 8161 61616
ENTRYPOINT ["baton"]
CMD ["serve", "--config", "/etc/baton/baton.toml"]
