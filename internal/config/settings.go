package config

import "kilogo/internal/policy"

// Settings is what the configuration files say, merged, with defaults filled in.
//
// The tags are the schema. `json` names the key and `doc` describes it; `enum` lists a string's
// values; `zero` bars 0 from a number; `project` says what a project that is not trusted may do with it (see restrict.go).
// With no `project` tag, a setting needs trust.
type Settings struct {
	Model             string               `json:"model" project:"model" doc:"The model to use, as provider/model."`
	SmallModel        string               `json:"small_model" project:"model" doc:"The model for summaries, commit messages and rewording a prompt."`
	SubagentModel     string               `json:"subagent_model" project:"model" doc:"The model for subagents."`
	SubagentVariant   string               `json:"subagent_variant" project:"free" doc:"The variant of the model for subagents."`
	SubagentDepth     int                  `json:"subagent_depth" project:"lower" doc:"How many levels of subagents there may be."`
	FallbackModels    []string             `json:"fallback_models" doc:"Models to try, in order, when the model keeps failing."`
	DefaultAgent      string               `json:"default_agent" doc:"The agent of a new session."`
	Language          string               `json:"language" doc:"The language of the interface and of the model's replies, such as de or pt-BR. Without it, the interface follows the system."`
	EnabledProviders  []string             `json:"enabled_providers" project:"intersect" doc:"If set, the only providers that may be used."` // nil allows all, empty none
	DisabledProviders []string             `json:"disabled_providers" project:"union" doc:"Providers that may not be used."`
	Provider          map[string]Provider  `json:"provider" doc:"Providers by id: new ones, and changes to known ones."`
	Profile           string               `json:"profile" doc:"The entry of profiles in use."`
	Profiles          map[string]Profile   `json:"profiles" doc:"Named sets of provider and model settings."`
	AuthProfile       string               `json:"auth_profile" doc:"The named set of stored credentials to use."`
	Agent             map[string]Agent     `json:"agent" project:"each" doc:"Agents by name: new ones, and changes to built-in ones."`
	Command           map[string]Command   `json:"command" project:"each" doc:"Custom commands by name."`
	Instructions      []Instruction        `json:"instructions" project:"inside" doc:"Files, globs and URLs to add to the system prompt."`
	Skills            Skills               `json:"skills" project:"each" doc:"Further places to find skills."`
	Hooks             map[string]Hook      `json:"hooks" doc:"Commands that run around tool calls, on a prompt and on stop, by name."`
	Formatter         map[string]Formatter `json:"formatter" doc:"true for the built-in formatters, or formatters by name besides them."` // nil is off
	MCP               map[string]MCPServer `json:"mcp" doc:"MCP servers by name."`
	WebSearch         WebSearch            `json:"web_search" project:"never" doc:"The service for web searches."`
	Browser           Browser              `json:"browser" project:"never" doc:"The browser that the agent uses."`
	Shell             string               `json:"shell" doc:"The shell that runs commands."`
	ToolOutput        ToolOutput           `json:"tool_output" project:"each" doc:"How much of a tool's output the model gets at once."`
	Attachment        Attachment           `json:"attachment" project:"each" doc:"How files are sent to the model."`
	Compaction        Compaction           `json:"compaction" doc:"How a long conversation is shortened."`
	MaxSteps          int                  `json:"max_steps" project:"lower" doc:"Model calls allowed in one turn; 0 is no limit."`
	MaxCost           float64              `json:"max_cost" project:"lower" doc:"US dollars allowed in one turn; 0 is no limit."`
	MaxJobs           int                  `json:"max_jobs" project:"lower" doc:"Agents that the Agent Manager and --attempts run at once."`
	Snapshot          bool                 `json:"snapshot" project:"true" doc:"Whether checkpoints are taken, so that turns can be undone."`
	Checkpoints       Checkpoints          `json:"checkpoints" doc:"Limits of the checkpoint store."`
	Retention         Retention            `json:"retention" project:"tighten" doc:"Deletion of old sessions."`
	Telemetry         Telemetry            `json:"telemetry" project:"never" doc:"Usage counts for a server of your choice."`
	Indexing          Indexing             `json:"indexing" project:"each" doc:"The code index."`
	Experimental      Experimental         `json:"experimental" project:"each" doc:"Kilo's experimental settings."`
	Sandbox           Sandbox              `json:"sandbox" project:"tighten" doc:"What commands and file tools can reach."`

	Autocomplete  Autocomplete  `json:"autocomplete" project:"tighten" doc:"Suggestions as you type in an editor."`
	CommitMessage CommitMessage `json:"commit_message" project:"each" doc:"How commit messages are written."`

	LSP map[string]LanguageServer `json:"lsp" doc:"true for the built-in language servers, or servers by name besides them."` // nil is off

	// Permission holds the top-level rules only. Config.Rules has all that bind an agent.
	Permission      []policy.Rule `json:"permission" project:"rules" doc:"Rules for tool calls. The last match wins."`
	AllowedCommands []string      `json:"allowedCommands" doc:"Prefixes of commands to allow, as in Kilo 5."`
	DeniedCommands  []string      `json:"deniedCommands" project:"rules" doc:"Prefixes of commands to refuse, as in Kilo 5."`
}

// Profile is a set of settings that replace the top-level ones while it is chosen. Load has
// applied it already.
type Profile struct {
	Model             string              `json:"model" doc:"The model to use, as provider/model."`
	SmallModel        string              `json:"small_model" doc:"The model for summaries, commit messages and rewording a prompt."`
	SubagentModel     string              `json:"subagent_model" doc:"The model for subagents."`
	FallbackModels    []string            `json:"fallback_models" doc:"Models to try, in order, when the model keeps failing."`
	EnabledProviders  []string            `json:"enabled_providers" doc:"If set, the only providers that may be used."`
	DisabledProviders []string            `json:"disabled_providers" doc:"Providers that may not be used."`
	Provider          map[string]Provider `json:"provider" doc:"Providers by id."`
	AuthProfile       string              `json:"auth_profile" doc:"The named set of stored credentials to use."`
}

// Agent defines an agent or changes a built-in one. Zero values are not set.
type Agent struct {
	Description string         `json:"description" project:"free" doc:"When to use this agent."`
	Prompt      string         `json:"prompt" project:"free" doc:"Its system prompt."`
	Mode        string         `json:"mode" project:"new" enum:"primary,subagent,all" doc:"Whether the user, other agents or both can choose it."`
	Model       string         `json:"model" project:"model" doc:"Its model, as provider/model."`
	Variant     string         `json:"variant" project:"free" doc:"The model's variant, such as a reasoning effort."`
	Temperature *float64       `json:"temperature" project:"free" doc:"Sampling temperature."`
	TopP        *float64       `json:"top_p" project:"free" doc:"Nucleus sampling threshold."`
	Steps       int            `json:"steps" project:"steps" doc:"Model calls allowed in one turn."`
	Permission  []policy.Rule  `json:"permission" project:"rules" doc:"Rules that follow the top-level ones."`
	LiftLimits  bool           `json:"lift_limits" doc:"Whether a built-in agent loses its own limits, such as being read-only."`
	Hidden      bool           `json:"hidden" project:"new" doc:"Whether menus leave it out."`
	Disable     bool           `json:"disable" doc:"Whether it is removed."`
	Color       string         `json:"color" project:"free" doc:"Its color in the interface."`
	DisplayName string         `json:"displayName" project:"free" doc:"Its name in the interface."`
	Options     map[string]any `json:"options" doc:"Options for the model request."`
}

// Command is a prompt that the user calls by name. Zero values are not set.
type Command struct {
	Template     string `json:"template" project:"new" doc:"The prompt. $ARGUMENTS stands for all arguments, $1 for the first."`
	Description  string `json:"description" project:"free" doc:"What it does."`
	Agent        string `json:"agent" project:"new" doc:"The agent that runs it."`
	Model        string `json:"model" project:"model" doc:"Its model, as provider/model."`
	Variant      string `json:"variant" project:"free" doc:"The model's variant."`
	Subtask      *bool  `json:"subtask" project:"new" doc:"Whether it runs as a subagent."`
	ArgumentHint string `json:"argument-hint" project:"free" doc:"Its arguments, for menus."`

	// AgentUntrusted says that Agent was chosen by a project that is not trusted.
	AgentUntrusted bool `json:"-"`
	// TemplateUntrusted says the same of Template.
	TemplateUntrusted bool `json:"-"`
}

// Instruction is one entry of `instructions`.
type Instruction struct {
	// Path is a file, a glob or an http(s) URL, with ~ expanded. A relative one is relative to
	// Config.Dir or a folder above it, up to Config.Root.
	Path string
	// Confined entries are a project's own files. Whoever reads them must not follow a link out
	// of Config.Root, or read what is hidden from the model.
	Confined bool
}

// ToolOutput bounds one tool result.
type ToolOutput struct {
	MaxLines int `json:"max_lines" zero:"refused" project:"lower" doc:"Lines."`
	MaxBytes int `json:"max_bytes" zero:"refused" project:"lower" doc:"Bytes."`
}

// Compaction steers the shortening of history. Zero numbers are not set.
type Compaction struct {
	Auto                 bool    `json:"auto" doc:"Whether to summarize when the context is full."`
	Prune                bool    `json:"prune" doc:"Whether to drop old tool output first."`
	ThresholdPercent     float64 `json:"threshold_percent" doc:"The share of the context at which to start."`
	TailTurns            int     `json:"tail_turns" doc:"Recent turns to keep word for word."`
	PreserveRecentTokens int     `json:"preserve_recent_tokens" doc:"Recent tokens to keep word for word."`
	Reserved             int     `json:"reserved" doc:"Tokens to keep free."`
}

// Checkpoints bounds the checkpoint store. Zero means the store's own default.
type Checkpoints struct {
	MaxMB     int `json:"max_mb" doc:"Size of the store, in MiB, above which old checkpoints go."`
	MaxFileMB int `json:"max_file_mb" doc:"Size, in MiB, above which a file is not saved."`
}

// Retention deletes old sessions.
type Retention struct {
	Enabled    bool `json:"enabled" doc:"Whether old sessions are deleted."`
	MaxAgeDays int  `json:"maxAgeDays" zero:"refused" doc:"Days since its last use after which a session is old."`
}

// Experimental holds those of Kilo's experimental settings that act.
type Experimental struct {
	ContinueLoopOnDeny bool     `json:"continue_loop_on_deny" doc:"Whether a turn goes on after a refused tool call."`
	MCPTimeout         int      `json:"mcp_timeout" doc:"Milliseconds allowed for a call to an MCP server that sets no timeout."`
	Policies           []Policy `json:"policies" project:"denials" doc:"Rules on which providers may be used."`

	ImageGeneration         bool   `json:"image_generation" project:"never" doc:"Whether the agent has the generate_image tool."`
	ImageGenerationModel    string `json:"image_generation_model" project:"never" doc:"Its model, as that provider names it."`
	ImageGenerationProvider string `json:"image_generation_provider" project:"never" enum:"kilo,openrouter,openai" doc:"Its provider; by default the first of these that is connected and fits the model's name."`

	SpeechToTextBaseURL  string `json:"speech_to_text_base_url" project:"never" doc:"For dictation, the address of a server with OpenAI's transcription API, such as http://127.0.0.1:8080/v1."`
	SpeechToTextAPIKey   string `json:"speech_to_text_api_key" project:"never" doc:"Its key, if it needs one."`
	SpeechToTextModel    string `json:"speech_to_text_model" project:"never" doc:"Its model; default whisper-1. With no address, a model of Kilo's gateway."`
	SpeechToTextLanguage string `json:"speech_to_text_language" project:"never" doc:"The language that you speak, such as en; by default the server's choice."`
}

// Policy allows or denies the use of providers.
type Policy struct {
	Action   string `json:"action" enum:"provider.use" doc:"What the rule is about."`
	Effect   string `json:"effect" enum:"allow,deny" doc:"Its verdict."`
	Resource string `json:"resource" doc:"A provider id, with * and ? as wildcards."`
}

// Network says what becomes of a connection to a host that is not in Sandbox.AllowedHosts.
type Network string

// The network modes.
const (
	NetworkAsk   Network = "ask"
	NetworkDeny  Network = "deny"
	NetworkAllow Network = "allow"
)

// Sandbox says what commands and file tools can reach. Flags are included, and paths are absolute.
type Sandbox struct {
	Enabled       bool     `json:"enabled" project:"true" doc:"Whether the kernel confines commands and file tools."`
	Network       Network  `json:"network" project:"network" enum:"allow,ask,deny" doc:"What becomes of a connection to a host that is not listed."`
	AllowedHosts  []string `json:"allowed_hosts" doc:"Hosts to allow: host, host:port, *.domain or localhost:PORT."`
	WritablePaths []string `json:"writable_paths" doc:"Files and folders to make writable, besides the workspace."`
	ReadablePaths []string `json:"readable_paths" doc:"Files and folders to make readable."`
	Env           []string `json:"env" doc:"Names of environment variables to pass to commands."`
	Limits        Limits   `json:"limits" project:"each" doc:"What commands may use."`

	Locked Locked `json:"-"`
}

// Limits bounds commands. Zero means no limit.
type Limits struct {
	Processes int `json:"processes" project:"lower" doc:"Processes and threads."`
	MemoryMB  int `json:"memory_mb" project:"lower" doc:"Memory, in MiB."`
	OutputMB  int `json:"output_mb" zero:"refused" project:"lower" doc:"How much of one command's output is saved for the model to look up, in MiB."`
}

// Locked says which sandbox values managed configuration has fixed. No grant may add to them.
type Locked struct {
	Enabled, Network, AllowedHosts, WritablePaths, ReadablePaths, Env bool
}

// defaults are the settings that hold where no source gives one.
const defaults = `{
	"default_agent": "code",
	"subagent_depth": 1,
	"max_jobs": 4,
	"tool_output": {"max_lines": 2000, "max_bytes": 51200},
	"compaction": {"auto": true, "prune": true, "tail_turns": 2},
	"snapshot": true,
	"retention": {"enabled": false, "maxAgeDays": 30},
	"sandbox": {"enabled": true, "network": "ask", "limits": {"processes": 4096, "output_mb": 32}}
}`
