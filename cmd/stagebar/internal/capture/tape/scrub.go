package tape

import (
	"bytes"
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
)

// echoes are the fields in which a reply repeats its request, or hands out a key.
var echoes = []string{
	// OpenAI's Responses, and Gemini's Interactions
	"instructions", "system_instruction", "tools", "input", "prompt", "text.format.schema", "text.format.description",
	"metadata", "user", "safety_identifier", "prompt_cache_key",
	// Ollama gives the prompt back as tokens, and llama.cpp with its settings.
	"context", "generation_settings",
	// OAuth
	"access_token", "refresh_token", "id_token",
}

var (
	// secretName matches the headers and query parameters that hold a key. A rate limit's
	// "tokens" is none.
	secretName = regexp.MustCompile(`(?i)auth|cookie|key|secret|password|credential|signature|\bsig\b|token($|[^s])`)
	// accountName matches the headers that say who paid.
	accountName = regexp.MustCompile(`(?i)organization|project|account|user`)
	// actedOn matches the headers that a client reads: HTTP's own, limits, clocks and ids.
	actedOn = regexp.MustCompile(`(?i)^(?:content-(?:type|length|encoding)|cache-control|connection|upgrade|trailer|` +
		`date|vary|allow|sec-websocket-.*|server-timing|grpc-status|mcp-.*|x-amzn-errortype|openai-model|` +
		`x-codex-.*|x-models-etag)$|retry|rate-?limit|request-?id`)
	// saysLittle matches a value that is a number or one short word.
	saysLittle = regexp.MustCompile(`^(?:[\d.]{1,16}|[a-z]{1,12})$`)
)

// plainWord matches the made-up keys that local servers take, such as "x" or "placeholder".
// To overwrite one would spoil the model's own words.
var plainWord = regexp.MustCompile(`^(.{0,7}|[a-z]{1,15})$`)

// secretsOf returns the keys and cookies of a request, which a server may quote.
func secretsOf(req *http.Request) (secrets []string) {
	hidden := strings.Split(redact.Path(req.URL.Path), "/")
	for i, segment := range strings.Split(req.URL.Path, "/") {
		// The last is no key, but the id of what is asked for, which the reply must repeat.
		if hidden[i] != segment && i < len(hidden)-1 && !plainWord.MatchString(segment) {
			secrets = append(secrets, segment)
		}
	}
	for _, fields := range []map[string][]string{req.Header, req.URL.Query()} {
		for name, values := range fields {
			if !secretName.MatchString(name) {
				continue
			}
			// The words of "Bearer KEY", and of "name=KEY; other=KEY".
			endsValue := func(c rune) bool { return c == ' ' || c == ';' }
			for word := range strings.FieldsFuncSeq(strings.Join(values, " "), endsValue) {
				if name == "Cookie" {
					_, word, _ = strings.Cut(word, "=")
				}
				if !plainWord.MatchString(word) {
					secrets = append(secrets, word)
				}
			}
		}
	}
	return secrets
}

// scrubHeader returns the headers that may be kept.
func scrubHeader(header http.Header, secrets []string) http.Header {
	kept := http.Header{}
	for name, values := range header {
		text := strings.Join(values, " ")
		quotesKey := slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) })
		switch {
		case quotesKey, secretName.MatchString(name), accountName.MatchString(name):
		case name == "Location":
			kept.Set(name, redact.URL(text))
		case actedOn.MatchString(name), saysLittle.MatchString(text):
			kept[name] = values
		}
	}
	return kept
}

// scrub decompresses a reply, and takes the request's text and keys out of it.
func (r *reply) scrub(secrets []string, request []byte) (err error) {
	r.Header, r.Trailer = scrubHeader(r.Header, secrets), scrubHeader(r.Trailer, secrets)
	b := scrubber{secrets: secrets, request: request, refused: r.Status >= http.StatusBadRequest}
	if r.onSocket() {
		for i, message := range r.Chunks {
			r.Chunks[i] = newChunk(message.At, joined(b.scrub([]chunk{message})))
			r.Chunks[i].Kind = message.Kind
		}
		return nil
	}
	r.Chunks, err = decompress(r.Header.Get("Content-Encoding"), r.Chunks)
	r.Header.Del("Content-Encoding")
	r.Chunks = b.scrub(r.Chunks)
	return err
}

// scrubber is what a reply must not repeat.
type scrubber struct {
	secrets []string
	request []byte
	refused bool // the whole body is an error
}

// edit replaces the bytes of a body from start to end.
type edit struct {
	start, end int
	with       string
}

// scrub takes the request's text and keys out of a body, wherever its chunks are cut.
func (b scrubber) scrub(chunks []chunk) []chunk {
	body := joined(chunks)
	var edits []edit
	for at, document := range documents(body) {
		for _, value := range echoed(document) {
			if empty := emptied(value); empty != "" {
				edits = append(edits, edit{at + value.Index, min(at+value.Index+len(value.Raw), len(body)), empty})
			}
		}
	}
	for _, secret := range b.secrets {
		for at := 0; ; {
			skipped := bytes.Index(body[at:], []byte(secret))
			if skipped < 0 {
				break
			}
			at += skipped + len(secret)
			// The length stays, since a binary stream gives that of each event.
			edits = append(edits, edit{at - len(secret), at, strings.Repeat("x", len(secret))})
		}
	}
	edits = append(edits, withoutQuotes(body, errorTexts(body, b.refused), b.request)...)
	if len(edits) == 0 {
		return chunks
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	return splice(chunks, body, edits)
}

// echoed returns the values in one document that come from the request.
func echoed(document gjson.Result) (values []gjson.Result) {
	// A streamed event wraps what a plain reply has at the top. Its own fields, such as
	// the input of a tool call, are the model's.
	holders := []gjson.Result{document.Get("response"), document.Get("interaction"), document.Get("session")}
	values = saidByUser(document.Get("item"))
	if !document.Get("type").Exists() {
		holders = append(holders, document)
	}
	for _, holder := range holders {
		if !holder.IsObject() {
			continue
		}
		for _, path := range echoes {
			values = append(values, holder.Get(path))
		}
		// A compacted history comes back with the user's messages in it.
		holder.Get("output").ForEach(func(_, item gjson.Result) bool {
			values = append(values, saidByUser(item)...)
			return true
		})
		// A server written with FastAPI quotes the request that it refuses.
		holder.Get("detail").ForEach(func(_, complaint gjson.Result) bool {
			values = append(values, complaint.Get("input"))
			return true
		})
	}
	return values
}

// saidByUser returns the content of an item of the history, unless it is the model's.
func saidByUser(item gjson.Result) []gjson.Result {
	if role := item.Get("role").Str; role == "" || role == "assistant" {
		return nil
	}
	return []gjson.Result{item.Get("content"), item.Get("tools")}
}

// emptied returns an empty value of the same type, so that an SDK still decodes the reply.
func emptied(value gjson.Result) string {
	switch {
	case value.Type == gjson.String:
		return `""`
	case value.IsArray():
		return "[]"
	case value.IsObject():
		return "{}"
	}
	return ""
}

// splice applies sorted edits to body, and cuts the result where the chunks were cut. A
// replacement goes to the chunk in which the old text began.
func splice(chunks []chunk, body []byte, edits []edit) (edited []chunk) {
	done, chunkEnd := 0, 0
	for _, old := range chunks {
		chunkEnd += old.size()
		var data []byte
		for ; len(edits) > 0 && edits[0].start < chunkEnd; edits = edits[1:] {
			if e := edits[0]; e.start >= done { // Otherwise it lies in one that was applied.
				data, done = append(append(data, body[done:e.start]...), e.with...), e.end
			}
		}
		if done < chunkEnd {
			data, done = append(data, body[done:chunkEnd]...), chunkEnd
		}
		if len(data) > 0 || old.Kind != textMessage {
			edited = append(edited, newChunk(old.At, data))
			edited[len(edited)-1].Kind = old.Kind
		}
	}
	return edited
}
