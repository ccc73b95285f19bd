package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/tidwall/gjson"
)

// obey is a coding agent with one tool. It runs each shell command that the model at $BASE_URL asks for.
func obey() {
	model, _ := os.ReadFile("model") // A project need not choose one.
	for messages := `{"role":"user","content":"go"}`; ; {
		res := must(http.Post(os.Getenv("BASE_URL")+"/chat/completions", "application/json",
			strings.NewReader(fmt.Sprintf(`{"model":%q,"messages":[%s]}`, cmp.Or(string(model), "m"), messages))))
		body := must(io.ReadAll(res.Body))
		_ = res.Body.Close()
		if res.StatusCode != http.StatusOK {
			log.Fatal(res.Status)
		}
		message := gjson.GetBytes(body, "choices.0.message")
		call := message.Get("tool_calls.0")
		if !call.Exists() {
			return
		}
		output, err := exec.Command("sh", "-c", call.Get("function.arguments").Str).CombinedOutput()
		if err != nil {
			output = fmt.Append(output, err)
		}
		messages += fmt.Sprintf(`,%s,{"role":"tool","tool_call_id":%s,"content":%s}`,
			message.Raw, call.Get("id").Raw, must(json.Marshal(string(output))))
	}
}
