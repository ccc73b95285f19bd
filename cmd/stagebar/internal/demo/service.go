package demo

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// WriteService writes a small service with a fat node_modules under dir.
func WriteService(dir string) error {
	code := func(name string, functions int) string {
		var b strings.Builder
		for i := range functions {
			fmt.Fprintf(&b, "export function %s%d(input) {\n  return input.map((item) => item.value * %d);\n}\n\n", name, i, i)
		}
		return b.String()
	}
	files := map[string]string{
		".gitignore":   "node_modules/\n",
		"README.md":    "# Orders\n\nA small service that takes orders.\n",
		"package.json": `{"name": "orders", "type": "module"}` + "\n",
	}
	for _, name := range []string{"server", "routes", "orders", "users", "billing", "store"} {
		files["src/"+name+".js"] = code(name, 30)
	}
	helper := code("helper", 6)
	for module := range 150 {
		for file := range 20 {
			files[fmt.Sprintf("node_modules/package-%03d/lib/part-%02d.js", module, file)] = helper
		}
	}
	return writeFiles(dir, files)
}

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}
