package agentlog

import (
	"maps"
)

// noteTitleFile remembers where a log's titles are, if its agent keeps them apart.
func (r *Reader) noteTitleFile(f *File) {
	if len(f.turns) == 0 || f.source.Path == "" || f.turns[0].format.TitleFile == nil {
		return
	}
	format := f.turns[0].format
	r.titleFiles[format.TitleFile(f.source.Path)] = format
}

// ReadTitles adds the titles that the agents keep apart from their logs, and returns them all.
func (r *Reader) ReadTitles() map[string]string {
	for path, format := range r.titleFiles {
		var f File
		format.ReadTitles(Log{&f, format}, ReadBeside(path))
		maps.Copy(r.Titles, f.titles)
	}
	return r.Titles
}
