# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /sluice \
    -ldflags "-s -w -X github.com/sluice/sluice/internal/app.release=$VERSION" .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /sluice /usr/local/bin/sluice
ENV SLUICE_DATA=/data
WORKDIR /etc/sluice
USER 65532:65532
ENTRYPOINT ["sluice"]
CMD ["serve", "--listen=:8080"]
