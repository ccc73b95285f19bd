package work

import (
	"regexp"
	"slices"
	"strings"
)

// Effect says whether a tool can change what another reads.
type Effect uint8

// The effects. A tool whose effect is unknown may write.
const (
	UnknownEffect Effect = iota
	Reads
	Writes
)

// Tools are named after what they do, with a verb. One that runs something may write anything.
var (
	readingVerbs = strings.Fields(`browse cat describe fetch find get glob grep inspect list lookup ls query read
		retrieve search show stat view`)
	writingVerbs = strings.Fields(`add append apply bash build cancel clear close commit copy create delete deploy edit
		exec execute insert install kill merge mkdir move patch post publish push put remove rename replace reset run
		save send set shell sql start stop submit sync update upload upsert write`)
	nameWord = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
)

// EffectOfName returns what a tool's name says that it does: get_issue reads, and findAndReplace writes.
func EffectOfName(tool string) (effect Effect) {
	if at := strings.LastIndex(tool, "__"); at >= 0 { // after an MCP server's name
		tool = tool[at:]
	}
	for _, word := range nameWord.FindAllString(tool, -1) {
		switch word = strings.ToLower(word); {
		case slices.Contains(writingVerbs, word):
			return Writes
		case slices.Contains(readingVerbs, word):
			effect = Reads
		}
	}
	return effect
}
