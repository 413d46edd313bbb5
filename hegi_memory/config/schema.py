"""Every configuration key, with its default. The reference page is made from this module."""

import difflib
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from hegi_memory.config.values import (
    AlwaysFalse,
    AlwaysTrue,
    ChatId,
    FilePath,
    GroupId,
    GroupUserIds,
    Names,
    Number,
    OptionalPath,
    Platform,
    Url,
    UserIds,
    Whole,
    Zone,
    as_list,
)
from hegi_memory.home import Home
from hegi_memory.model.audience import TELEGRAM, TERMINAL, Place
from hegi_memory.model.conversations import Conversation, Conversations

Positive = Annotated[Number, Field(gt=0, allow_inf_nan=False)]
NotNegative = Annotated[Number, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[Whole, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        """Refuse a misspelt key, and let a key with no value keep its default."""
        if not isinstance(values, dict):
            return values
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in values:
            if key not in known:
                close = difflib.get_close_matches(str(key).lower(), known, 1)
                context = {"key": str(key), "close": close[0] if close else ""}
                raise PydanticCustomError("unknown_key", "unknown key", context)
        return {key: value for key, value in values.items() if value not in (None, "")}


class Telegram(Section):
    enabled: bool = True
    """Send reports to Telegram. It takes effect once a chat or an approver is named."""
    chat_id: ChatId = ""
    """The group whose meetings are collected and reported."""
    curator_env: OptionalPath = None
    """The file that holds `TELEGRAM_BOT_TOKEN`. Default: the home's `.env`."""
    api_base_url: Url = ""
    """A Bot API server, up to and including `/bot`. Default: Telegram's own."""
    approval_bot_token_env: str = ""
    """The variable with a second bot's token. That bot sends reports with buttons, and listens."""


class Group(Section):
    platform: Platform = TELEGRAM
    """As Hermes names it: `telegram`, `discord`, `slack` and so on."""
    chat_id: GroupId
    """The group or channel, by its id on that platform."""
    project: str = ""
    """Default: `memory.default_project`."""
    approvers: GroupUserIds = ()
    """Who decides here. A bare id is of this platform. Default: `memory.professor_user_ids`."""
    members: GroupUserIds = ()
    """Others who get this group's memory in their own private chats."""
    language: Literal["auto", "en", "ko"] | None = None
    """Default: the top level's."""
    timezone: Zone = ""
    """Default: the top level's."""

    @property
    def id(self) -> str:
        return Place(self.platform).named(self.chat_id)


class Agent(Section):
    name: str
    """What the minutes call this agent."""
    db_path: FilePath
    """Its Hermes `state.db`, or a Telegram Desktop JSON export."""


class Episode(Section):
    quiet_minutes: NotNegative = 10
    """The silence after which a meeting is reported."""
    max_gap_minutes: Positive = 30
    """Talk that resumes within this time revises the meeting."""
    minimum_agents: Annotated[Whole, Field(ge=0)] = 0
    """Agents who must have spoken, capped at the number configured."""
    minimum_messages: Count | None = None
    """A shorter episode is skipped. Unset, one of under four messages needs a decision or task."""
    maximum_messages: Count = 10000
    """A meeting ends at this size at the latest, and the talk goes on in the next."""
    longest_minutes: Positive = 180
    """Talk that goes on for longer is cut into meetings, at its longest pauses."""
    timestamp_bucket_seconds: NotNegative = 3
    """How far apart two agents' copies of one message may be stamped."""
    initial_lookback_minutes: NotNegative = 240
    """How far back the first read of a source goes."""


class Analysis(Section):
    engine: Literal["auto", "hermes", "endpoint", "rules"] = "auto"
    """`auto` is `endpoint` if `base_url` is set, else `hermes` inside Hermes, else `rules`."""
    base_url: Url = ""
    """An OpenAI-compatible API, for `endpoint`."""
    api_key_env: str = ""
    """The variable that holds its key."""
    provider: str = ""
    """A Hermes provider other than the default. Hermes must allow the override."""
    model: str = ""
    """The model's name. With `hermes`, Hermes must allow the override."""
    max_input_chars: Count = 100000
    """The most text in one call."""
    chunk_chars: Count = 30000
    """The size of the pieces of a longer meeting."""
    max_output_tokens: Count | None = None
    """A cap on each answer. Default: the provider's."""
    timeout_seconds: Positive = 180
    """The time allowed for one call."""
    prompt_version: str = ""
    """A label, copied into the archived minutes."""

    @model_validator(mode="after")
    def _endpoint_is_named(self) -> Self:
        if self.engine == "endpoint" and not self.base_url:
            raise ValueError("the `endpoint` engine needs `base_url`")
        return self


class Archive(Section):
    local_spool: OptionalPath = None
    """Where minutes are archived. Default: `hegi/archive`."""
    nas_root: OptionalPath = None
    """A folder that gets a copy whenever it is there. It is never created."""
    sync_when_available: bool = True
    """Copy to `nas_root`."""
    markdown: bool = True
    """Archive as Markdown."""
    json_: bool = Field(default=True, alias="json")
    """Archive as JSON."""


class Approval(Section):
    cli: str = ""
    """The `mcp` store's approval command."""
    queue_root: OptionalPath = None
    """Given to that command as `MEMORY_FOREST_QUEUE_ROOT`."""
    timeout_seconds: Positive = 120
    """The time allowed for one call to a store."""
    forest_cli: str = "memory-forest"
    """The Memory Forest command."""
    forest_root: OptionalPath = None
    """The forest's folder. Default for `embedded`: `hegi/forest`."""
    backup_script: OptionalPath = None
    """Run after each commit to an external forest."""
    allow_autonomous_commit: AlwaysFalse = False
    """Fixed."""
    require_reply_or_meeting_id: AlwaysTrue = True
    """Fixed."""
    require_fresh_search: AlwaysTrue = True
    """Fixed."""
    require_draft_validation: AlwaysTrue = True
    """Fixed."""
    require_post_commit_validation: AlwaysTrue = True
    """Fixed."""
    require_audit: AlwaysTrue = True
    """Fixed."""
    require_index: AlwaysTrue = True
    """Fixed."""
    require_backup: AlwaysTrue = True
    """Fixed."""


class MemorySettings(Section):
    enabled: bool = True
    """With `false`, meetings get minutes, but nothing is proposed or committed."""
    store: str = "embedded"
    """`embedded`, `forest-cli`, `mcp` or an extension's. Unset, HEGI's own keys imply `mcp`."""
    professor_user_ids: UserIds = ()
    """Who may approve, in each group that names no approvers of its own. A bare id is Telegram's;
    any other is `platform:id`. The first one gets alerts and the private digests."""
    default_project: str = "general"
    """The project that memories are filed under."""
    terminal_approval: Literal["auto"] | bool = "auto"
    """Whether a terminal may approve. `auto` is off once a chat can approve."""
    shared_paths: Names = ()
    """Folders or files of the forest that the group may see, though HEGI did not write them.
    `.` is all of it. The rest is for the approvers alone."""
    read_server: str = "memory-forest-read"
    """The MCP server that searches."""
    search_tool: str = "memory_search"
    """Its tool."""
    draft_server: str = "memory-forest-curator-draft"
    """The MCP server that drafts."""
    draft_tool: str = "memory_create_stm_draft"
    """Its tool."""
    auto_commit: AlwaysFalse = False
    """Fixed."""
    auto_draft: AlwaysFalse = False
    """Fixed."""
    require_professor_approval: AlwaysTrue = True
    """Fixed."""
    approval: Approval = Approval()

    @model_validator(mode="before")
    @classmethod
    def _hegi_means_mcp(cls, values: Any) -> Any:
        if isinstance(values, dict) and not values.get("store"):
            approval = values.get("approval")
            if values.get("read_server") or (isinstance(approval, dict) and approval.get("cli")):
                return {**values, "store": "mcp"}
        return values


class Search(Section):
    semantic: bool = False
    """Add multilingual embeddings to the search. Needs the `semantic` extra."""
    model: str = ""
    """The embedding model: a name on the Hugging Face hub, or a folder."""


class Recall(Section):
    enabled: bool = True
    """Put relevant approved memories into the agent's turns."""
    home: OptionalPath = None
    """The curator's home. A profile that sets it recalls from there and runs no worker."""
    max_memories: Count = 5
    """The most memories in one turn."""
    budget_chars: Annotated[int, Field(ge=400, le=9000)] = 2000
    """The size of one turn's block."""
    timeout_seconds: Positive = 1
    """After this long the turn goes on without the block."""


class Lessons(Section):
    enabled: bool = True
    """Sweep quiet sessions for lessons."""
    quiet_minutes: NotNegative = 30
    """The silence after which a session is swept."""
    lookback_days: Positive = 7
    """How far back the worker's first sweep reads."""
    digest_hours: NotNegative = 24
    """The time between digests."""
    digest_limit: Count = 10
    """The most lessons in one digest. The rest wait for the next."""


class Upkeep(Section):
    enabled: bool = True
    """Propose upkeep, and Hermes's staged writes, from the worker."""
    every_days: Positive = 7
    """The time between upkeep passes."""
    check_hosts: Names = ()
    """The only hosts on which an endpoint named in a memory is checked."""


class Retention(Section):
    messages_days: Positive = 90
    """How long consumed messages are kept. Evidence quotes stay."""
    jobs_days: Positive = 30
    """How long finished jobs are kept."""
    backups: Count = 7
    """How many full backups are kept."""


class Daemon(Section):
    poll_seconds: Positive = 60
    """The time between reads of the sources. Replies are handled at once."""


class Reports(Section):
    telegram: bool = True
    """With `false`, reports are archived and shown in the terminal only."""
    channel: str = ""
    """An extension's channel, to use instead of Telegram or the terminal."""
    remind_hours: Positive = 72
    """The wait before the one reminder of what is still pending."""
    remind_tasks: bool = True
    """Whether a chat is told, once a day at most, of tasks that are due or overdue."""
    task_hour: Annotated[Whole, Field(ge=0, le=23)] = 9
    """The hour of that message, in the conversation's zone."""
    style: Literal["brief", "full"] = "brief"
    """One message, or HEGI's four parts. A home that HEGI ran in gets `full` unless this is set."""


class Reserved(Section):
    enabled: bool = False
    """Accepted for HEGI's files. It does nothing."""


def _each_once(groups: tuple[Group, ...]) -> tuple[Group, ...]:
    ids = [group.id for group in groups]
    if twice := [chat for chat in ids if ids.count(chat) > 1]:
        raise ValueError(f"must list each group once, and has {twice[0]} twice")
    return groups


def _one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


def _profiles(value: Any) -> Any:
    return "all" if isinstance(value, str) and value.strip().lower() == "all" else as_list(value)


class Config(Section):
    version: str = ""
    """Accepted for HEGI's files. It does nothing."""
    enabled: bool = True
    """With `false`, no worker runs and the hooks do nothing."""
    language: Literal["auto", "en", "ko"] = "auto"
    """The language of reports. `auto` follows the conversation."""
    timezone: Zone = ""
    """The zone of dates and deadlines. Default: Hermes's own, else the machine's."""
    telegram: Telegram = Telegram()
    groups: Annotated[
        tuple[Group, ...], BeforeValidator(_one_or_more), AfterValidator(_each_once)
    ] = ()
    """Further conversations, each with its own meetings, tasks, reports and memory."""
    agents: Annotated[tuple[Agent, ...], BeforeValidator(_one_or_more)] = ()
    """The agents in the group. Default: this home's own `state.db`."""
    profiles: Annotated[Literal["all"] | tuple[str, ...], BeforeValidator(_profiles)] = ()
    """`all`, or the names of the profiles that get lessons and upkeep. Default: this one."""
    episode: Episode = Episode()
    analysis: Analysis = Analysis()
    archive: Archive = Archive()
    memory: MemorySettings = MemorySettings()
    search: Search = Search()
    recall: Recall = Recall()
    lessons: Lessons = Lessons()
    upkeep: Upkeep = Upkeep()
    retention: Retention = Retention()
    daemon: Daemon = Daemon()
    reports: Reports = Reports()
    extensions: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Settings of extensions, each under its own name."""
    v3: Reserved = Reserved()
    v4: Reserved = Reserved()
    v5: Reserved = Reserved()

    @property
    def conversations(self) -> Conversations:
        """As configured. `Runtime.conversations` also knows the ids that groups have had."""
        memory, chat = self.memory, self.telegram.chat_id
        usual = Conversation(
            (), memory.professor_user_ids, (), memory.default_project, self.language, self.timezone
        )
        groups = {chat: replace(usual, chats=(chat,))} if chat else {}
        for one in self.groups:
            groups[one.id] = Conversation(
                (one.id,),
                one.approvers or usual.approvers,
                one.members,
                one.project or usual.project,
                one.language or usual.language,
                one.timezone or usual.zone,
            )
        return Conversations(tuple(groups.values()), usual, memory.shared_paths)

    @property
    def uses_telegram(self) -> bool:
        known = self.conversations
        named = map(Place.stored, (*known.by_chat, *known.approvers))
        return self.telegram.enabled and any(place.platform == TELEGRAM for place in named)

    def uses(self, platform: str) -> bool:
        """Whether HEGI writes there, and replies from there count."""
        return self.uses_telegram if platform == TELEGRAM else platform != TERMINAL

    @property
    def uses_chat(self) -> bool:
        """Whether approvals are given in a chat, on any platform."""
        platforms = {Place.stored(person).platform for person in self.conversations.approvers}
        return self.uses_telegram or bool(platforms - {TELEGRAM})

    @property
    def terminal_may_approve(self) -> bool:
        setting = self.memory.terminal_approval
        return not self.uses_chat if setting == "auto" else setting

    def local_time(self, at: float) -> datetime:
        """For what belongs to no group. A `Conversation` has its own."""
        return Conversation(zone=self.timezone).local_time(at)

    def local_day(self, at: float) -> str:
        """As YYYY-MM-DD."""
        return self.local_time(at).date().isoformat()

    def archive_folder(self, home: Home) -> Path:
        return self.archive.local_spool or home.archive

    def env_file(self, home: Home) -> Path:
        """The file that holds the bot's token."""
        return self.telegram.curator_env or home.root / ".env"
