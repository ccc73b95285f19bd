package document

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/words"
)

// IgnoreAdvice says why to ignore a folder, and gives the line that does it.
type IgnoreAdvice struct{ Text, Line string }

func (d *Document) describeFiles(r *analysis.Run) {
	if r.Files == nil {
		return
	}
	fact := func(label, text string) { d.FileFacts = append(d.FileFacts, Fact{label, text}) }
	total, folders := analysis.Folders(r.Files, "")
	if total.Files == 0 {
		fact("", "The walk found no files.")
		return
	}
	d.Folders = Table{
		Layout: "Lrrr", Head: []string{"heaviest folders", "files", "bytes", "in the prompt"}, Count: len(folders),
	}
	for _, f := range folders[:min(len(folders), mostRows)] {
		d.Folders.Rows = append(d.Folders.Rows, Row{Cells: []string{
			f.Path, words.Number(f.Files), words.Bytes(f.Bytes), words.Bytes(f.PackedBytes),
		}})
	}

	if total.PackedBytes > 0 {
		label := "took the cap"
		if r.Settings[names.SettingCap] == "0" {
			label = "in the prompt"
		}
		packed := func(f analysis.Folder) int64 { return f.PackedBytes }
		share := func(bytes int64) string { return words.Share(bytes, total.PackedBytes) }
		fact(label, leaders(folders, packed, share))
		largest := slices.MaxFunc(r.Files, func(a, b analysis.File) int { return cmp.Compare(a.PackedBytes, b.PackedBytes) })
		fact("largest file", fmt.Sprintf("%s (%s)", largest.Path, share(largest.PackedBytes)))
	}
	cut := slices.IndexFunc(r.Files, func(f analysis.File) bool { return f.Status == "cut" })
	if cut >= 0 {
		fact("cut short", r.Files[cut].Path)
	}
	if total.LeftOut > 0 {
		leftOut := func(f analysis.Folder) int64 { return f.LeftOut }
		fact("did not fit", fmt.Sprintf("%s, %s: %s",
			words.Count(total.LeftOut, "file"), words.Bytes(total.LeftOutBytes), leaders(folders, leftOut, words.Number)))
	}
	if tokens := r.PromptTokens(); tokens.Known() {
		fact("prompt", "about "+words.Count(tokens.N(), "token"))
	}
	d.Ignore = ignoreAdvice(r, total)
}

func ignoreAdvice(r *analysis.Run, total analysis.Folder) *IgnoreAdvice {
	folder, found := analysis.Dominant(r.Files)
	if !found {
		return nil
	}
	where := "add this line to .stagebarignore:"
	if r.Settings[names.SettingIgnores] == "off" {
		where = "turn ignores on, with this line in .stagebarignore:"
	}
	return &IgnoreAdvice{
		Text: fmt.Sprintf("%s has %s of the files and %s of the bytes. If the agent does not need it, %s",
			folder.Path, words.Share(folder.Files, total.Files), words.Share(folder.Bytes, total.Bytes), where),
		Line: words.IgnoreLine(folder.Path),
	}
}

// leaders names the few folders with the most of something.
func leaders(folders []analysis.Folder, amount func(analysis.Folder) int64, show func(int64) string) string {
	folders = slices.DeleteFunc(slices.Clone(folders), func(f analysis.Folder) bool { return amount(f) == 0 })
	slices.SortStableFunc(folders, func(a, b analysis.Folder) int { return cmp.Compare(amount(b), amount(a)) })
	labels := make([]string, len(folders))
	for i, f := range folders {
		labels[i] = fmt.Sprintf("%s (%s)", f.Path, show(amount(f)))
	}
	return words.List(labels, 3)
}
