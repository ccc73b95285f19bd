package proxy

import "strings"

// Provider is a maker or a seller of models, with the hosts at which it serves them.
type Provider struct {
	Name  string
	Hosts Hosts
}

// The regions are spelled out, as a certificate's constraint could otherwise name only the
// whole of amazonaws.com or googleapis.com.
const (
	awsRegions = `us-east-1 us-east-2 us-west-1 us-west-2 us-gov-east-1 us-gov-west-1 ca-central-1 sa-east-1
		eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 eu-west-1 eu-west-2 eu-west-3
		ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-south-2 ap-southeast-1 ap-southeast-2`
	googleRegions = `us-central1 us-east1 us-east4 us-east5 us-south1 us-west1 us-west4 northamerica-northeast1
		southamerica-east1 europe-central2 europe-north1 europe-southwest1 europe-west1 europe-west2 europe-west3
		europe-west4 europe-west6 europe-west8 europe-west9 asia-east1 asia-east2 asia-northeast1 asia-northeast3
		asia-south1 asia-southeast1 australia-southeast1 me-central1 me-central2 me-west1`
)

// Providers are those whose hosts are read without being named.
var Providers = []Provider{
	{"Anthropic", at("api.anthropic.com", "/v1/messages", "/v1/models")},
	{"OpenAI", at("api.openai.com us.api.openai.com eu.api.openai.com")},
	{"ChatGPT", at("chatgpt.com", "/backend-api/codex/responses", "/backend-api/codex/models")},
	{"Gemini", at("generativelanguage.googleapis.com cloudcode-pa.googleapis.com")},
	{"Vertex AI", at("aiplatform.googleapis.com " + inRegions("%-aiplatform.googleapis.com", googleRegions))},
	{"Bedrock", at(inRegions("bedrock-runtime.%.amazonaws.com", awsRegions))},
	{"Azure", at("*.openai.azure.com *.services.ai.azure.com")},
	{"Copilot", at("api.githubcopilot.com api.individual.githubcopilot.com api.business.githubcopilot.com "+
		"api.enterprise.githubcopilot.com", "/chat/completions", "/responses", "/v1/messages")},
	{"OpenRouter", at("openrouter.ai", "/api/v1/chat/completions", "/api/v1/responses", "/api/v1/messages")},
	{"opencode Zen", at("opencode.ai", "/zen/")},
	{"Cline", at("api.cline.bot", "/api/v1/chat/completions")},
	{"Factory", at("api.factory.ai api.eu.factory.ai", "/api/llm/")},
	{"DeepSeek", at("api.deepseek.com")},
	{"Groq", at("api.groq.com")},
	{"Mistral", at("api.mistral.ai")},
	{"xAI", at("api.x.ai")},
}

// KnownHosts returns the hosts of all the [Providers].
func KnownHosts() (all Hosts) {
	for _, p := range Providers {
		all = append(all, p.Hosts...)
	}
	return all
}

func at(names string, paths ...string) (hosts Hosts) {
	for name := range strings.FieldsSeq(names) {
		hosts = append(hosts, Host{Name: name, Port: httpsPort, Paths: paths})
	}
	return hosts
}

func inRegions(pattern, regions string) (names string) {
	for region := range strings.FieldsSeq(regions) {
		names += " " + strings.Replace(pattern, "%", region, 1)
	}
	return names
}
