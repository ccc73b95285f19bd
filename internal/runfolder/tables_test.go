package runfolder_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/model/span"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/testkit"
)

func TestAUsersTextStaysTextInASpreadsheet(t *testing.T) {
	for text, want := range map[string]string{
		"plain": "plain", "=1+1": "'=1+1", "@sum": "'@sum", "'quoted": "'quoted", "'=1": "''=1",
		"a;=1+1": "a;'=1+1", `a,"b"`: `a,"b"`, "two\nlines": `two\nlines`, "gpj.\u202eexe": `gpj.\u202eexe`, "\xff": `\xff`,
	} {
		var file bytes.Buffer
		run := &analysis.Run{Context: analysis.Context{Files: []analysis.File{{Path: text}}}}
		testkit.Must(t, runfolder.Files.Write(&file, run))
		rows, err := csv.NewReader(&file).ReadAll()
		testkit.Must(t, err)
		testkit.Equal(t, rows[1][0], want)
		if !strings.Contains(want, `\`) {
			testkit.Equal(t, runfolder.CellText(want), text)
		}
	}
}

func TestTheTablesOfOwnersAndTurns(t *testing.T) {
	s := &testkit.Sketch{}
	command := s.Command(3000)
	command.Inferred("Bash", command.Proxied("m", 500, 1000, 1).Tokens(100, 5), command.Proxied("m", 2500, 3000, 0))
	command.Child("test.sh", 1100, 2300).With(span.Process)
	run := analysis.New(s.Spans, analysis.Context{})

	var owners, turns strings.Builder
	testkit.Must(t, errors.Join(runfolder.Owners.Write(&owners, run), runfolder.Turns.Write(&turns, run)))
	testkit.Equal(t, owners.String(), `stage,owner,process,ms
wire,m,,1000.000
tool,Bash,test.sh,1200.000
tool,Bash,,300.000
other,(start-up),,500.000
`)
	testkit.Equal(t, turns.String(), strings.Join(runfolder.Turns.Header, ",")+
		"\n1,run agent,500.000,2500.000,2500.000,3,1,"+
		"0.000,0.000,1000.000,0.000,1500.000,0.000,0.000,0.000,0.000,100,5,,,,"+command.Trace.String()+",,,\n")
}
