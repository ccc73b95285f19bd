package otelpack_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stagebar/stagebar/internal/testkit"
	"github.com/stagebar/stagebar/otelpack"
)

func treeOf(t testing.TB, pairs ...string) *otelpack.Tree {
	tree, err := otelpack.Walk(t.Context(), testkit.Write(t, t.TempDir(), pairs...), otelpack.WithIgnores(false))
	testkit.Must(t, err)
	return tree
}

func pack(t testing.TB, tree *otelpack.Tree, opts ...otelpack.PackOption) (string, otelpack.Packed) {
	t.Helper()
	var prompt strings.Builder
	packed, err := otelpack.Pack(t.Context(), &prompt, tree, opts...)
	testkit.Must(t, err)
	testkit.Equal(t, packed.Bytes, int64(prompt.Len()))
	return prompt.String(), packed
}

func outcomes(packed otelpack.Packed) (all []string) {
	for _, f := range packed.Files {
		all = append(all, strings.TrimSpace(fmt.Sprint(f.Path, " ", f.Status, " ", f.Reason)))
	}
	return all
}

func TestEveryCapGivesAPrefixOfWholeCharacters(t *testing.T) {
	tree := treeOf(t, "a.txt", "añ€😀\n", "b/c.txt", "", "b/é.txt", "😀😀😀\n", "d.txt", "end\n")
	whole, _ := pack(t, tree, otelpack.WithCap(0))
	testkit.Equal(t, whole,
		"==> a.txt <==\nañ€😀\n==> b/c.txt <==\n==> b/é.txt <==\n😀😀😀\n==> d.txt <==\nend\n")
	for limit := 1; limit <= len(whole); limit++ {
		prompt, packed := pack(t, tree, otelpack.WithCap(int64(limit)))
		var sum int64
		for _, f := range packed.Files {
			sum += f.PackedBytes
		}
		fillsCap := limit-22 <= len(prompt) && len(prompt) <= limit
		if !fillsCap || !utf8.ValidString(prompt) || !strings.HasPrefix(whole, prompt) || sum != packed.Bytes {
			t.Errorf("a cap of %d gave %q, and its files add up to %d", limit, prompt, sum)
		}
	}
	_, packed := pack(t, tree, otelpack.WithCap(65))
	testkit.Equal(t, outcomes(packed), []string{"a.txt packed", "b/c.txt packed", "b/é.txt cut", "d.txt over_cap"})
}

func TestWhatIsText(t *testing.T) {
	for pad := 7996; pad <= 8001; pad++ { // A character lies across the sniffed prefix, and later across chunks.
		long := strings.Repeat("a", pad) + strings.Repeat("😀", 50_000) + "\n"
		prompt, _ := pack(t, treeOf(t, "f", long))
		if want := "==> f <==\n" + long; prompt != want {
			t.Errorf("after %d ASCII bytes, the text was changed: %d bytes, want %d", pad, len(prompt), len(want))
		}
	}
	prompt, packed := pack(t, treeOf(t, "be", "\xfe\xff\x00h\x00\xe9", "bin", "a\x00b", "bom", "\uFEFFhé",
		"latin", "caf\xe9 noir", "le", "\xff\xfe"+strings.Repeat("h\x00", 9000), "noise", "\x81\x82\x83\xf5\xf6a"))
	testkit.Equal(t, prompt,
		"==> be <==\nhé\n==> bom <==\nhé\n==> latin <==\ncaf\uFFFD noir\n==> le <==\n"+strings.Repeat("h", 9000)+"\n")
	testkit.Equal(t, []string{packed.Files[1].Reason, packed.Files[5].Reason}, []string{"binary", "binary"})
}

func TestSecretsAndSuffixes(t *testing.T) {
	const key = "-----BEGIN OPENSSH PRIVATE KEY-----\nCANARY"
	tree := treeOf(t, ".env.local", "CANARY", "a/.aws/config", "CANARY", "a/Credentials.JSON", "CANARY",
		"credentials.go", "package a", "db_secrets.yml", "CANARY", "prod.tfvars.json", "CANARY",
		"deploy", "# old\n"+key, "gcp.json", `{"private_key": "`+key+`"}`, "server.KEY", "CANARY", "x.GO", "package x")
	prompt, packed := pack(t, tree)
	testkit.Lacks(t, prompt, "CANARY")
	testkit.Equal(t, strings.Count(strings.Join(outcomes(packed), ","), "skipped may hold secrets"), 8)

	prompt, _ = pack(t, tree, otelpack.WithSecrets())
	testkit.Equal(t, strings.Count(prompt, "CANARY"), 8)
	prompt, _ = pack(t, tree, otelpack.WithSuffixes(".Go"))
	testkit.Equal(t, prompt, "==> credentials.go <==\npackage a\n==> x.GO <==\npackage x\n")
}

func TestAHugeFileCostsNeitherMemoryNorReading(t *testing.T) {
	tree := treeOf(t, "huge.txt", strings.Repeat("text\n", 4000), "next.txt", "text")
	testkit.Must(t, os.Truncate(filepath.Join(tree.Root, "huge.txt"), 500<<20))
	_, packed := pack(t, tree, otelpack.WithCap(10_000))
	if packed.BytesRead > 10_100 || packed.Bytes != 10_000 {
		t.Errorf("read %d bytes to pack %d", packed.BytesRead, packed.Bytes)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	packed, err := otelpack.Pack(t.Context(), io.Discard, tree, otelpack.WithCap(0))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; err != nil || packed.Bytes < 500<<20 || used > 4<<20 {
		t.Errorf("packing %d bytes allocated %d: %v", packed.Bytes, used, err)
	}
}

func TestPackErrors(t *testing.T) {
	tree := treeOf(t, "a", "text")
	_, err := otelpack.Pack(t.Context(), io.Discard, tree, otelpack.WithCap(-1))
	testkit.Has(t, fmt.Sprint(err), "negative")
	reader, writer := io.Pipe()
	_ = reader.Close()
	_, err = otelpack.Pack(t.Context(), writer, tree)
	wantError(t, err, io.ErrClosedPipe)
}

func TestEachStageIsASpanWithItsCounts(t *testing.T) {
	agent := testkit.NewAgent(t)
	root := testkit.Write(t, t.TempDir(), "CANARY.txt", "a\n", "b.txt", strings.Repeat("words\n", 100_000))
	traces, metrics := otelpack.WithTracerProvider(agent.Traces), otelpack.WithMeterProvider(agent.Metrics)
	tree, err := otelpack.Walk(t.Context(), root, traces, metrics, otelpack.WithSizes())
	testkit.Must(t, err)
	countBytes := func(text string) (int, error) { return len(text), nil }
	_, packed := pack(t, tree, traces, otelpack.WithCap(400_000), otelpack.WithTokenCounter(countBytes))
	testkit.Equal(t, packed.Tokens, packed.Bytes)
	stale := change("CANARY.txt", "CANARY", "b")
	_, err = otelpack.Apply(t.Context(), root, []byte(stale), traces)
	testkit.Has(t, fmt.Sprint(err), "CANARY")

	testkit.Equal(t, agent.Metric("stagebar.stage.duration", "walk"), 1)
	run := agent.Finish()
	testkit.Equal(t, run.Summary("stages.[walk.bytes,pack.bytes,apply.bytes]"),
		fmt.Sprintf("[600002,400000,%d]", len(stale)))
	testkit.Has(t, run.Text("trace.jsonl"),
		`"name":"count_tokens"`, `stagebar.files","value":{"intValue":"2"}`, "stagebar.bytes_read", "error.type")
	testkit.Lacks(t, run.Text("trace.jsonl"), "CANARY")
}

func TestStartNestsAndLeavesUnknownBytesUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		agent := testkit.NewAgent(t)
		ctx, outer := otelpack.Start(t.Context(), otelpack.StagePack, otelpack.WithTracerProvider(agent.Traces))
		_, inner := otelpack.Start(ctx, otelpack.StageWait, otelpack.WithTracerProvider(agent.Traces))
		time.Sleep(time.Second)
		inner.End()
		time.Sleep(time.Millisecond)
		outer.SetError(nil)
		outer.End()
		outer.End()
		testkit.Equal(t, agent.Finish().Summary("[wall_ms,active_ms,stages.pack,passes.errors]"),
			`[1001,1,{"ms":1,"bytes":null},0]`)
	})
}

func TestWithNoGlobalProviderTheParentsIsUsed(t *testing.T) {
	agent := testkit.NewAgent(t)
	ctx, turn := agent.Tracer.Start(t.Context(), "turn")
	_, span := otelpack.Start(ctx, otelpack.StageParse)
	span.End()
	turn.End()
	testkit.Equal(t, agent.Finish().Summary("spans"), "2")
}
