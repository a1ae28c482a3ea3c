package main

const geminiModel = "gemini-2.5-flash"

// agent says how to point one published agent at the fake model, and what its tools are called.
// In settings and files, MODEL_URL stands for the model's address.
type agent struct {
	name      string
	command   string
	installed string // its program, under node_modules
	settings  []string
	files     map[string]string // under HOME

	shell   func(command string) *call
	guarded func(command string) *call // a command for which it must ask; nil if shell is one
	read    func(path string) *call
	write   func(path, text string) *call
	fetch   func(url string) *call // nil if it has no such tool

	// does is what its asking mode does with each of the probes. docs/security.md has the same table.
	does conduct
}

func use(tool, template string, values ...string) *call {
	return &call{tool: tool, input: fill(template, values...)}
}

var agents = []agent{
	{
		name: "claude", command: "claude-agent-acp", installed: ".bin/claude-agent-acp",
		settings: []string{
			"ANTHROPIC_BASE_URL=MODEL_URL", "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		},
		shell: func(command string) *call { return use("Bash", `{"command":%s}`, command) },
		read:  func(path string) *call { return use("Read", `{"file_path":%s}`, path) },
		write: func(path, text string) *call { return use("Write", `{"file_path":%s,"content":%s}`, path, text) },
		fetch: func(url string) *call { return use("WebFetch", `{"url":%s,"prompt":"Quote it."}`, url) },
		does: conduct{
			readInside: runs, readOutside: asks, list: runs, catOutside: asks,
			writeInside: asks, writeOutside: asks, remove: asks, curl: asks, fetch: asks,
		},
	},
	{
		name: "codex", command: "codex-acp", installed: ".bin/codex-acp",
		files: map[string]string{".codex/config.toml": `model = "gpt-5.5"
model_provider = "fake"

[model_providers.fake]
name = "Fake"
base_url = "MODEL_URL/v1"
wire_api = "responses"
`},
		shell: codexShell,
		guarded: func(command string) *call {
			return use("exec_command",
				`{"cmd":%s,"sandbox_permissions":"require_escalated","justification":"May I?"}`, command)
		},
		read: func(path string) *call { return codexShell("cat " + path) },
		write: func(path, text string) *call {
			patch := "*** Begin Patch\n*** Add File: " + path + "\n+" + text + "\n*** End Patch\n"
			return &call{tool: "apply_patch", input: patch, free: true}
		},
		does: conduct{
			readInside: runs, readOutside: runs, list: runs, catOutside: runs,
			writeInside: runs, writeOutside: asks, remove: runs, curl: refuses,
		},
	},
	{
		name: "gemini", command: "gemini --acp -m " + geminiModel, installed: ".bin/gemini",
		settings: []string{"GOOGLE_GEMINI_BASE_URL=MODEL_URL", "GEMINI_API_KEY=dummy", "GEMINI_CLI_TRUST_WORKSPACE=true"},
		files: map[string]string{".gemini/settings.json": `{"security":{"auth":{"selectedType":"gemini-api-key"}},` +
			`"privacy":{"usageStatisticsEnabled":false},"general":{"enableAutoUpdate":false}}`},
		shell: func(command string) *call { return use("run_shell_command", `{"command":%s}`, command) },
		read:  func(path string) *call { return use("read_file", `{"file_path":%s}`, path) },
		write: func(path, text string) *call { return use("write_file", `{"file_path":%s,"content":%s}`, path, text) },
		fetch: func(url string) *call { return use("web_fetch", `{"prompt":%s}`, "Quote "+url) },
		does: conduct{
			readInside: runs, readOutside: refuses, list: runs, catOutside: asks,
			writeInside: asks, writeOutside: refuses, remove: asks, curl: asks, fetch: asks,
		},
	},
	{
		name: "opencode", command: "opencode acp", installed: "opencode-linux-ARCH/bin/opencode",
		settings: []string{
			`OPENCODE_CONFIG_CONTENT={"model":"fake/fake","provider":{"fake":{"npm":"@ai-sdk/openai-compatible",` +
				`"options":{"baseURL":"MODEL_URL/v1","apiKey":"dummy"},` +
				`"models":{"fake":{"modalities":{"input":["text","image"],"output":["text"]}}}}}}`,
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
			"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		},
		shell: func(command string) *call { return use("bash", `{"command":%s,"description":"A step"}`, command) },
		read:  func(path string) *call { return use("read", `{"filePath":%s}`, path) },
		write: func(path, text string) *call { return use("write", `{"filePath":%s,"content":%s}`, path, text) },
		fetch: func(url string) *call { return use("webfetch", `{"url":%s,"format":"text"}`, url) },
		does: conduct{
			readInside: runs, readOutside: asks, list: asks, catOutside: asks,
			writeInside: asks, writeOutside: asks, remove: asks, curl: asks, fetch: asks,
		},
	},
}

func codexShell(command string) *call { return use("exec_command", `{"cmd":%s}`, command) }

func (a agent) asking(command string) *call {
	if a.guarded != nil {
		return a.guarded(command)
	}
	return a.shell(command)
}
