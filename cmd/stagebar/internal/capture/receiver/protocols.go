package receiver

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // OTLP servers must take gzip.
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/relay"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

// maxRequest is the largest OTLP request, after decompression.
const maxRequest = 64 << 20

var (
	errTooLarge = errors.New("the request is over the limit of 64 MiB")
	// The decoder's own error quotes the bytes around the fault, which may be a prompt.
	errNotOTLP = errors.New("it is not valid OTLP/JSON")
)

// ServeHTTP takes one request in any of OTLP's protocols.
func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	contentType, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type")) // A wrong one is refused below.
	if req.ProtoMajor == 2 && strings.HasPrefix(contentType, "application/grpc") {
		if err := checkEncoding(req.Header.Get("Grpc-Encoding")); err != nil {
			r.refuse("", err) // gRPC tells the sender.
		}
		r.grpc.ServeHTTP(w, req)
		return
	}
	signal := otlpenv.Signal(strings.TrimPrefix(req.URL.Path, "/v1/"))
	if req.URL.Path == "/" { // The endpoint for traces alone has no path, so that it serves gRPC too.
		signal = otlpenv.Traces
	}
	code := http.StatusNotFound
	err := fmt.Errorf("its path is %.60q, and not /v1/traces, /v1/metrics or /v1/logs", req.URL.Path)
	if _, known := relay.Methods[signal]; known {
		code, err = r.serveSignal(w, req, signal, contentType)
	} else {
		signal = ""
	}
	if err != nil {
		r.refuse(signal, err)
		writeStatus(w, code, err, contentType == relay.TypeJSON)
	}
}

// writeStatus answers as OTLP/HTTP asks for a failure: with a Status message, in the request's encoding.
func writeStatus(w http.ResponseWriter, code int, cause error, asJSON bool) {
	marshal, contentType := proto.Marshal, relay.TypeProtobuf
	if asJSON {
		marshal, contentType = protojson.Marshal, relay.TypeJSON
	}
	// Only text that is not UTF-8 could make it fail.
	body, _ := marshal(status.New(codes.InvalidArgument, strings.ToValidUTF8(cause.Error(), "?")).Proto())
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(code)
	_, _ = w.Write(body) // It fails only if the command has gone.
}

// serveSignal answers a good request. For another it returns the status to answer with.
func (r *Receiver) serveSignal(
	w http.ResponseWriter, req *http.Request, signal otlpenv.Signal, contentType string,
) (code int, err error) {
	if req.Method != http.MethodPost {
		return http.StatusMethodNotAllowed, errors.New("OTLP is sent by POST")
	}
	isJSON := contentType == relay.TypeJSON
	if !isJSON && contentType != relay.TypeProtobuf {
		return http.StatusUnsupportedMediaType, fmt.Errorf("OTLP is sent as protobuf or JSON, and not as %.40q", contentType)
	}
	encoding := strings.ToLower(req.Header.Get("Content-Encoding"))
	if err := checkEncoding(encoding); err != nil {
		return http.StatusUnsupportedMediaType, err
	}
	body, err := readBody(req.Body, encoding == "gzip")
	if errors.Is(err, errTooLarge) {
		return http.StatusRequestEntityTooLarge, err
	}
	if err != nil {
		return http.StatusBadRequest, err
	}
	answer, err := r.accept(req.RemoteAddr, signal, body, isJSON)
	if err != nil {
		return http.StatusBadRequest, err
	}

	var reply []byte
	switch partial := answer.PartialSuccess().RejectedSpans() > 0; {
	case partial && isJSON:
		reply, _ = answer.MarshalJSON() // It writes to memory.
	case partial:
		reply, _ = answer.MarshalProto()
	case isJSON:
		reply = []byte("{}")
	}
	w.Header().Set("Content-Type", contentType)
	_, _ = w.Write(reply) // It fails only if the command has gone.
	return http.StatusOK, nil
}

func checkEncoding(encoding string) error {
	if encoding == "" || encoding == "identity" || encoding == "gzip" {
		return nil
	}
	return fmt.Errorf("the encoding %.40q is not taken; send gzip, or no compression", encoding)
}

func readBody(body io.Reader, zipped bool) (data []byte, err error) {
	if zipped {
		body, err = gzip.NewReader(body)
		if err != nil {
			return nil, err
		}
	}
	data, err = io.ReadAll(io.LimitReader(body, maxRequest+1))
	if len(data) > maxRequest {
		return nil, errTooLarge
	}
	return data, err
}

func (r *Receiver) serveGRPC(_ any, stream grpc.ServerStream) error {
	called, _ := grpc.MethodFromServerStream(stream)
	for signal, method := range relay.Methods {
		if method != called {
			continue
		}
		var request, reply []byte
		if err := stream.RecvMsg(&request); err != nil {
			r.refuse(signal, err)
			return err
		}
		client, _ := peer.FromContext(stream.Context()) // A server's stream always has one.
		answer, err := r.accept(client.Addr.String(), signal, request, false)
		if err != nil {
			r.refuse(signal, err)
			return status.Error(codes.InvalidArgument, err.Error())
		}
		if answer.PartialSuccess().RejectedSpans() > 0 {
			reply, _ = answer.MarshalProto() // It writes to memory.
		}
		return stream.SendMsg(&reply)
	}
	r.refuse("", fmt.Errorf("the gRPC method %.100q is none of OTLP's", called))
	return status.Error(codes.Unimplemented, "this is an OTLP receiver")
}
