package chart

import (
	"fmt"
	"regexp"
	"strings"
)

// The script is ES modules, so that it can be checked and linted as any other. A page of one file cannot
// load those, and go build must not need Node, so they are joined here. They keep to these two forms,
// and none imports one that imports it.
var (
	importLine = regexp.MustCompile(`(?m)^import (\{[^}]*\}) from "\./([\w.]+)";$`)
	exportLine = regexp.MustCompile(`(?m)^export ((?:async function|function|class|const) (\w+))`)
)

// bundle returns one script that runs a module, after all that it imports.
func bundle(entry string) string {
	var script strings.Builder
	added := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if added[name] {
			return
		}
		added[name] = true
		source := asset("script/" + name)
		for _, match := range importLine.FindAllStringSubmatch(source, -1) {
			add(match[2])
		}
		var exports []string
		for _, match := range exportLine.FindAllStringSubmatch(source, -1) {
			exports = append(exports, match[2])
		}
		source = exportLine.ReplaceAllString(importLine.ReplaceAllString(source, `const $1 = modules["$2"];`), "$1")
		fmt.Fprintf(&script, "modules[%q] = (() => {\n%sreturn { %s };\n})();\n", name, source, strings.Join(exports, ", "))
	}
	add(entry)
	return "const modules = {};\n(() => {\n\"use strict\";\n" + script.String() + "})();\n"
}
