// Package sdks shows the official OpenAI, Anthropic and Gemini SDKs going through
// otelocc's transport. Its tests compare stagebar's token counts with theirs. It
// is a module of its own, since the SDKs take minutes to build.
package sdks
