package otelpack_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/stagebar/stagebar/otelpack"
)

func exampleTree() string {
	root, err := os.MkdirTemp("", "example")
	contents := map[string]string{".gitignore": "*.log\n", "debug.log": "noise\n", "main.go": "package main\n"}
	for name, content := range contents {
		if err == nil {
			err = os.WriteFile(filepath.Join(root, name), []byte(content), 0o600)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
	return root
}

func ExampleStart() {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	_, span := otelpack.Start(context.Background(), otelpack.StageParse, otelpack.WithTracerProvider(provider))
	span.AddBytes(512)
	span.End()

	for _, attr := range spans.Ended()[0].Attributes() {
		fmt.Println(attr.Key, attr.Value.AsInterface())
	}
	// Output:
	// stagebar.stage parse
	// stagebar.bytes 512
}

func ExampleWalk() {
	root := exampleTree()
	defer os.RemoveAll(root)

	tree, err := otelpack.Walk(context.Background(), root, otelpack.WithSizes())
	fmt.Println(tree.Files, tree.Skipped, err)
	// Output: [{.gitignore 6} {main.go 13}] [{debug.log .gitignore:1: *.log}] <nil>
}

func ExamplePack() {
	root := exampleTree()
	defer os.RemoveAll(root)
	tree, _ := otelpack.Walk(context.Background(), root)

	packed, err := otelpack.Pack(context.Background(), os.Stdout, tree,
		otelpack.WithSuffixes(".go"), otelpack.WithCap(1000))
	fmt.Println(packed.Bytes, err)
	// Output:
	// ==> main.go <==
	// package main
	// 29 <nil>
}

func ExampleApply() {
	root := exampleTree()
	defer os.RemoveAll(root)

	reply := "Try this:\n```diff\n--- a/main.go\n+++ b/main.go\n@@\n-package main\n+package app\n```\n"
	applied, err := otelpack.Apply(context.Background(), root, []byte(reply))
	fmt.Println(applied.Files, err)

	_, err = otelpack.Apply(context.Background(), root, []byte(reply))
	fmt.Println(err)
	// Output:
	// [main.go] <nil>
	// main.go: hunk 1 is stale: the file has no line "package main"
}

func ExampleWithIgnores() {
	root := exampleTree()
	defer os.RemoveAll(root)

	tree, _ := otelpack.Walk(context.Background(), root, otelpack.WithIgnores(false), otelpack.WithSizes())
	fmt.Println(tree.Files)
	// Output: [{.gitignore 6} {debug.log 6} {main.go 13}]
}

func ExampleWithIgnorePatterns() {
	root := exampleTree()
	defer os.RemoveAll(root)

	tree, _ := otelpack.Walk(context.Background(), root, otelpack.WithIgnorePatterns("*.go"))
	fmt.Println(tree.Skipped[1].Path)
	// Output: main.go
}

func ExampleWithIgnoreFiles() {
	root := exampleTree()
	defer os.RemoveAll(root)
	_ = os.WriteFile(filepath.Join(root, ".cursorignore"), []byte(".*\n"), 0o600)

	tree, _ := otelpack.Walk(context.Background(), root, otelpack.WithIgnoreFiles(".cursorignore"), otelpack.WithSizes())
	fmt.Println(tree.Files)
	// Output: [{main.go 13}]
}

func ExampleWithoutPaths() {
	root := exampleTree()
	defer os.RemoveAll(root)

	tree, _ := otelpack.Walk(context.Background(), root,
		otelpack.WithoutPaths(filepath.Join(root, "main.go")), otelpack.WithSizes())
	fmt.Println(tree.Files)
	// Output: [{.gitignore 6}]
}

func ExampleWithSecrets() {
	root := exampleTree()
	defer os.RemoveAll(root)
	_ = os.WriteFile(filepath.Join(root, ".env"), []byte("MODE=test\n"), 0o600)
	tree, _ := otelpack.Walk(context.Background(), root)

	_, _ = otelpack.Pack(context.Background(), os.Stdout, tree, otelpack.WithSuffixes(".env"), otelpack.WithSecrets())
	// Output:
	// ==> .env <==
	// MODE=test
}

func ExampleWithTokenCounter() {
	root := exampleTree()
	defer os.RemoveAll(root)
	tree, _ := otelpack.Walk(context.Background(), root)

	countWords := func(text string) (int, error) { return len(strings.Fields(text)), nil }
	packed, _ := otelpack.Pack(context.Background(), io.Discard, tree, otelpack.WithTokenCounter(countWords))
	fmt.Println(packed.Tokens)
	// Output: 9
}

func ExampleWithOutputDir() {
	root := exampleTree()
	defer os.RemoveAll(root)
	scratch, _ := os.MkdirTemp("", "patched")
	defer os.RemoveAll(scratch)

	patch := "--- a/main.go\n+++ b/main.go\n@@\n-package main\n+package app\n"
	_, _ = otelpack.Apply(context.Background(), root, []byte(patch), otelpack.WithOutputDir(scratch))
	for _, dir := range []string{root, scratch} {
		text, _ := os.ReadFile(filepath.Join(dir, "main.go"))
		fmt.Print(string(text))
	}
	// Output:
	// package main
	// package app
}
