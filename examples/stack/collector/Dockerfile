# The build's context is the repository's root, since the connector is built from there.
FROM golang:1.26 AS build
COPY . /src
RUN CGO_ENABLED=0 go build -C /src/examples/stack/collector -o /collector .

FROM gcr.io/distroless/static-debian12
COPY --from=build /collector /collector
ENTRYPOINT ["/collector"]
