package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagebar/stagebar/internal/maybe"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/result"
	"github.com/stagebar/stagebar/internal/words"
)

const mostFolders = 5

func (p *Page) files(r *result.Run) {
	if r.Files == nil {
		return
	}
	p.Gap()
	total, folders := result.Folders(r.Files, "")
	if total.Files == 0 {
		p.Line("The walk found no files.")
		return
	}
	p.Table("Lrrr", append([][]string{{"heaviest folders", "files", "bytes", "in the prompt"}}, FolderRows(folders, mostFolders)...))
	p.Gap()

	if total.PackedBytes > 0 {
		label := "took the cap  "
		if r.Settings[names.SettingCap] == "0" {
			label = "in the prompt "
		}
		p.Wrap(label, leaders(folders, func(f result.Folder) int64 { return f.PackedBytes },
			func(n int64) string { return words.Share(n, total.PackedBytes) }))
		largest := slices.MaxFunc(r.Files, func(a, b result.File) int { return cmp.Compare(a.PackedBytes, b.PackedBytes) })
		p.Wrap("largest file  ", fmt.Sprintf("%s (%s)", largest.Path, words.Share(largest.PackedBytes, total.PackedBytes)))
	}
	if cut := slices.IndexFunc(r.Files, func(f result.File) bool { return f.Status == "cut" }); cut >= 0 {
		p.Wrap("cut short     ", r.Files[cut].Path)
	}
	if total.LeftOut > 0 {
		p.Wrap("did not fit   ", fmt.Sprintf("%s, %s: %s", words.Count(total.LeftOut, "file"), words.Bytes(total.LeftOutBytes),
			leaders(folders, func(f result.Folder) int64 { return f.LeftOut }, func(n int64) string { return Number(maybe.Of(n)) })))
	}
	if tokens := r.PromptTokens(); tokens.Known() {
		p.Wrap("prompt        ", "about "+words.Count(tokens.N(), "token"))
	}
	if folder, ok := result.Dominant(r.Files); ok {
		where := "add this line to .stagebarignore:"
		if r.Settings[names.SettingIgnores] == "off" {
			where = "turn ignores on, with this line in .stagebarignore:"
		}
		p.Gap()
		p.Wrap("", fmt.Sprintf("%s has %s of the files and %s of the bytes. If the agent does not need it, %s",
			folder.Path, words.Share(folder.Files, total.Files), words.Share(folder.Bytes, total.Bytes), where))
		p.Line("  %s", words.IgnoreLine(folder.Path))
	}
}

// leaders names the few folders with the most of something.
func leaders(folders []result.Folder, amount func(result.Folder) int64, show func(int64) string) string {
	folders = slices.DeleteFunc(slices.Clone(folders), func(f result.Folder) bool { return amount(f) == 0 })
	slices.SortStableFunc(folders, func(a, b result.Folder) int { return cmp.Compare(amount(b), amount(a)) })
	labels := make([]string, len(folders))
	for i, f := range folders {
		labels[i] = fmt.Sprintf("%s (%s)", f.Path, show(amount(f)))
	}
	return words.List(labels, 3)
}

// FolderRows returns the path, files, bytes and packed bytes of the first few folders.
func FolderRows(folders []result.Folder, most int) (rows [][]string) {
	for _, f := range folders[:min(len(folders), most)] {
		rows = append(rows, []string{words.Plain(f.Path), Number(maybe.Of(f.Files)), words.Bytes(f.Bytes), words.Bytes(f.PackedBytes)})
	}
	return rows
}
