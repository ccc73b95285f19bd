package redact

import "strings"

type wordSet map[string]bool

func set(words string) wordSet {
	s := wordSet{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

func (s wordSet) has(word string) bool { return s[word] }

var (
	httpMethods = set(`GET HEAD POST PUT PATCH DELETE OPTIONS HTTP`)
	// modelOperations are followed by a model: those of the GenAI conventions, and LiteLLM's.
	modelOperations = set(`chat generate_content text_completion embeddings call_llm
		completion acompletion responses aresponses embedding aembedding`)
	// plainOperations are followed by the name of a tool, a table or a command.
	plainOperations = set(`execute_tool invoke_agent create_agent invoke_workflow tool_call tools/call
		wire run tool agent retrieval postgres SELECT INSERT UPDATE`)

	// stepWords say what a program is doing, and nothing of whom it does it for.
	stepWords = set(`agent api apply assistant batch build cache call chain chat check client completion config
		context count create created cycle db document embed embedding event execute execution fetch file first generate
		generation get graph grpc handle handler handoff handshake http index init input invoke job llm load local
		loop main mcp memory message model node output pack parse pipeline plan process prompt query rag read
		receive reply request rerank response result retrieval retrieve retry run running save search send server session
		setup shutdown sql stage start step stream task test token tool turn user vector wait walk web websocket
		work worker workflow write`)

	joiningWords = set(`a an the my our your this that these it me us i we you is are was be do does can please
		to of in on for from with about and or not what why how who`)

	// programs begin a command line whose arguments may be plain words.
	programs = set(`sudo sh bash zsh cd ls cat echo grep rg ag rm cp mv mkdir touch head tail less ssh scp curl wget
		git gh npm npx pip python node make cargo docker kubectl psql mysql redis-cli export kill`)
)
