// Package sdks shows the official OpenAI, Anthropic, Gemini, Bedrock and MCP SDKs
// going through otelocc's transport. Its tests compare stagebar's figures with
// theirs. It is a module of its own, since the SDKs take minutes to build.
package sdks
