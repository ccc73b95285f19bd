package redact_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stagebar/stagebar/internal/ingest/scrub/redact"
	"github.com/stagebar/stagebar/internal/testkit"
)

var keptNames = []string{
	"Snapshot.track", "mcp__files__read_file", "codex_core::auth::refresh", "RunnableParallel<context,question>",
	"main.(*Agent).Run", "Agent.run()", "tools/call", "grpc.health.v1.Health/Check", "查询天气", "résumé", "sk-learn",
	"chat gpt-5.1", "chat meta-llama/Llama-3.1-8B", "execute_tool read_file", "tools/call get-weather",
	"invoke_agent Research Agent", "spring_ai chat_client", "SELECT shop.orders", "GET /v1/users/{id}",
	"POST /chat http send",
	"Agent workflow", "fetch invoices", "load user config", "step 2", "redis get", "https://host/v1/models",
}

var cutNames = map[string]string{
	"Task: rename acme to billing and fix the tests": "Task REDACTED",
	"Bash: psql -h db -U admin":                      "Bash REDACTED",
	"fix the test":                                   "REDACTED",
	"rename acme billing":                            "REDACTED",
	"retrieve documents about our merger":            "retrieve documents REDACTED",
	"refund Alice":                                   "REDACTED",
	"cat secrets":                                    "REDACTED",
	"redis AUTH hunter2":                             "REDACTED",
	"./deploy.sh production":                         "REDACTED",
	"execute_tool grep -r acme src":                  "execute_tool REDACTED",
	"read_file layoffs.xlsx":                         "read_file REDACTED",
	"print(acme)":                                    "REDACTED",
	"a=1":                                            "REDACTED",
	"请把客户的数据库密码改成一二三四":       "REDACTED",
	"ส่งอีเมลถึงลูกค้าทุกคน": "REDACTED",
	"/home/ann/plan":                           "REDACTED",
	"src/acme/plan.md":                         "REDACTED",
	`read C:\Users\ann\a`:                      "read REDACTED",
	"chat /home/ann/llama.gguf":                "chat llama.gguf",
	"ann@example.org":                          "REDACTED",
	"sk-ant-api03-abcdefghijklmnop":            "REDACTED",
	"x7Kq2mZ9aB4cD5eF6gH7iJ8kL9mN0oP1q":        "REDACTED",
	"GET https://me:pw@host/a?key=x y":         "GET https://host/a",
	"GET /search?anything":                     "GET /search",
	"POST /bot123456:AAHdqTcvCH1vGWJxfSe/send": "POST /REDACTED/send",
}

func TestANameStaysIfAProgrammerCouldHaveWrittenIt(t *testing.T) {
	for _, name := range keptNames {
		testkit.Equal(t, redact.Name(name), name)
	}
	for name, want := range cutNames {
		testkit.Equal(t, redact.Name(name), want)
	}
}

func TestThePathsOfModelsStay(t *testing.T) {
	for _, path := range []string{
		"/v1/chat/completions", "/v1/messages/count_tokens", "/v1internal:streamGenerateContent",
		"/backend-api/codex/responses",
		"/v1beta1/projects/my-project/locations/us-central1/publishers/google/models/gemini-2.5-flash:generateContent",
		"/model/us.anthropic.claude-3-5-sonnet-20241022-v2:0/invoke-with-response-stream",
		"/openai/deployments/gpt-4o/embeddings",
		"/models/Qwen/Qwen3-235B-A22B", "/", "",
	} {
		testkit.Equal(t, redact.Path(path), path)
	}
}

func TestNoRandomKeyStaysInAPath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	key := func(alphabet string, length int) (key string) {
		for range length {
			key += string(alphabet[random.IntN(len(alphabet))])
		}
		return key
	}
	const hex, small = "0123456789abcdef", "abcdefghijklmnopqrstuvwxyz"
	for range 2000 {
		for _, key := range []string{
			key(hex, 32), key(small, 24), key(small+strings.ToUpper(small)+"0123456789-_", 32), key("0123456789", 16), "sk-1234",
			fmt.Sprintf("%s-%s-%s-%s-%s", key(hex, 8), key(hex, 4), key(hex, 4), key(hex, 4), key(hex, 12)),
		} {
			if got := redact.Path("/gw/" + key + "/v1"); got != "/gw/REDACTED/v1" {
				t.Fatalf("the key stays in %s", got)
			}
		}
	}
}

func TestCredentialsGoFromWhatTheUserGave(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://me:p#a/ss@db:5432/app":                "postgres://db:5432/app",
		"https://host:80?to=a@b.org&k=x":                  "https://host:80",
		"open me:pw@tcp(db:3306)/app":                     "open tcp(db:3306)/app",
		"host.example/x?key=abc":                          "host.example/x",
		"https://hooks.example/T0/x7Kq2mZ9aB4cD5eF6gH":    "https://hooks.example/T0/REDACTED",
		"PGPASSWORD=hunter2 psql":                         "PGPASSWORD=REDACTED psql",
		"login --password hunter2 now":                    "login --password REDACTED now",
		"curl -H Authorization: Bearer abc.def":           "curl -H Authorization: REDACTED",
		`set "api_key": "a b"`:                            `set "api_key": REDACTED`,
		"use sk-ant-api03-abcdefghijklmnop":               "use REDACTED",
		"ghp_abcdef123456 or AKIAIOSFODNN7EXAMPLE":        "REDACTED or REDACTED",
		"as eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln":    "as REDACTED",
		"curl -u me:pw -H x-api-key:abc":                  "curl -u me:REDACTED -H x-api-key:REDACTED",
		"mysql -uroot -phunter2 db":                       "mysql -uroot -pREDACTED db",
		"password:hunter2 password:reset":                 "password:REDACTED password:reset",
		"Basic dXNlcjpwYXNzd29yZA== Basic Authentication": "Basic REDACTED Basic Authentication",
		"me:p@ss@db vertex:claude@latest":                 "db vertex:claude@latest",
	} {
		testkit.Equal(t, redact.Credentials(text), want)
	}
	for key, want := range map[string]string{
		"api_key": "REDACTED", "authToken": "REDACTED", "api_key_2": "REDACTED", "DB_PASSWORD": "REDACTED",
		"max_tokens": "x1", "monkey": "x1",
	} {
		testkit.Equal(t, redact.Setting(key, "x1"), want)
	}
	testkit.Equal(t, redact.Setting("auth", "off"), "off")
}

// A saved run is cleaned again each time that it is read, and must not change.
func FuzzCleaningTwiceChangesNothing(f *testing.F) {
	for _, name := range keptNames {
		f.Add(name)
	}
	for name := range cutNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for what, clean := range map[string]func(string) string{
			"name": redact.Name, "model": redact.Model, "URL": redact.URL,
		} {
			once := clean(text)
			if twice := clean(once); twice != once || utf8.ValidString(text) && !utf8.ValidString(once) {
				t.Errorf("as a %s, %q became %q, and then %q", what, text, once, twice)
			}
		}
	})
}
