package main

import (
	"encoding/json"
	"fmt"
	"io"
)

// Each dialect streams a move as server-sent events, with as little of its API as the agent needs.

func anthropic(w io.Writer, m move) {
	block, delta, stop := `{"type":"text","text":""}`, fill(`{"type":"text_delta","text":%s}`, m.text), "end_turn"
	if m.call != nil {
		block = fill(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, m.id, m.call.tool)
		delta, stop = fill(`{"type":"input_json_delta","partial_json":%s}`, m.call.input), "tool_use"
	}
	event(w, "message_start", fill(`"message":{"id":%s,"type":"message","role":"assistant","model":"fake",`+
		`"content":[],"usage":{"input_tokens":1,"output_tokens":1}}`, m.id))
	event(w, "content_block_start", `"index":0,"content_block":`+block)
	event(w, "content_block_delta", `"index":0,"delta":`+delta)
	event(w, "content_block_stop", `"index":0`)
	event(w, "message_delta", fill(`"delta":{"stop_reason":%s},"usage":{"output_tokens":1}`, stop))
	event(w, "message_stop", `"index":0`)
}

func responses(w io.Writer, m move) {
	event(w, "response.created", fill(`"response":{"id":%s}`, m.id))
	var item string
	switch {
	case m.call == nil:
		const message = `{"type":"message","role":"assistant","id":%s,"content":[{"type":"output_text","text":%s}]}`
		event(w, "response.output_item.added", `"output_index":0,"item":`+fill(message, m.id, ""))
		event(w, "response.output_text.delta", fill(`"output_index":0,"item_id":%s,"delta":%s`, m.id, m.text))
		item = fill(message, m.id, m.text)
	case m.call.free:
		item = fill(`{"type":"custom_tool_call","call_id":%s,"name":%s,"input":%s}`, m.id, m.call.tool, m.call.input)
	default:
		item = fill(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, m.id, m.call.tool, m.call.input)
	}
	event(w, "response.output_item.done", `"output_index":0,"item":`+item)
	event(w, "response.completed",
		fill(`"response":{"id":%s,"usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}`, m.id))
}

func completions(w io.Writer, m move) {
	delta, finish := fill(`"content":%s`, m.text), "stop"
	if m.call != nil {
		delta, finish = fill(`"tool_calls":[{"index":0,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}]`,
			m.id, m.call.tool, m.call.input), "tool_calls"
	}
	data(w, `{"choices":[{"index":0,"delta":{"role":"assistant",`+delta+`}}]}`)
	data(w, fill(`{"choices":[{"index":0,"delta":{},"finish_reason":%s}]}`, finish))
	data(w, "[DONE]")
}

func gemini(w io.Writer, m move) {
	part := fill(`{"text":%s}`, m.text)
	if m.call != nil {
		part = fill(`{"functionCall":{"name":%s,"args":`, m.call.tool) + m.call.input + `}}`
	}
	data(w, `{"candidates":[{"content":{"role":"model","parts":[`+part+`]},"finishReason":"STOP"}]}`)
}

func event(w io.Writer, kind, members string) {
	fmt.Fprintf(w, "event: %s\n", kind)
	data(w, fill(`{"type":%s,`, kind)+members+"}")
}

func data(w io.Writer, line string) { fmt.Fprintf(w, "data: %s\n\n", line) }

// fill puts each value in place of a %s, as a JSON string.
func fill(template string, values ...string) string {
	quoted := make([]any, len(values))
	for i, value := range values {
		quoted[i], _ = json.Marshal(value) // a string always encodes
	}
	return fmt.Sprintf(template, quoted...)
}
