# Adds profhttp to an image that has glibc 2.36 or later. Build it beside the tarball:
#   docker build --build-arg IMAGE=my-service -t my-service:profiled .
# Run it with PROFHTTP_TOKEN or PROFHTTP_TOKEN_FILE set: on 0.0.0.0 there is no server without one.
ARG IMAGE
FROM scratch AS profhttp
ADD profhttp-*.tar.gz /

FROM ${IMAGE}
COPY --from=profhttp /profhttp-*/ /opt/profhttp/
ENV LD_PRELOAD=/opt/profhttp/lib/libprofhttp.so PROFHTTP_BIND=0.0.0.0
EXPOSE 6060
