package errtype

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"syscall"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/stagebar/stagebar/internal/names"
)

// Of returns the value of error.type for err.
func Of(err error) string {
	var timeout net.Error
	switch {
	case errors.Is(err, context.Canceled):
		return names.ErrorCanceled
	case is[*net.DNSError](err):
		return names.ErrorDNS
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &timeout) && timeout.Timeout():
		return names.ErrorTimeout
	case errors.Is(err, syscall.ECONNREFUSED):
		return names.ErrorRefused
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return names.ErrorReset
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return names.ErrorTruncated
	case is[*tls.CertificateVerificationError](err), is[tls.RecordHeaderError](err), is[tls.AlertError](err):
		return names.ErrorTLS
	}
	return typeName(err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// typeName looks past the wrappers that say nothing about the cause.
func typeName(err error) string {
	for ; err != nil; err = errors.Unwrap(err) {
		name := fmt.Sprintf("%T", err)
		_, isURL := err.(*url.Error) //nolint:errorlint // Each layer is judged by itself.
		if !isURL && !strings.HasPrefix(name, "*fmt.") && !strings.HasPrefix(name, "*errors.") {
			return name
		}
	}
	return names.ErrorOther
}

// Mark records on span that it failed with the given error.type.
func Mark(span trace.Span, errorType string) {
	span.SetAttributes(semconv.ErrorTypeKey.String(errorType))
	span.SetStatus(codes.Error, errorType)
}
