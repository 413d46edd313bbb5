import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hegi_memory.language.secrets import REDACTED, redact, redact_all

RANDOM = "q7Zp" + "X2mK9vLw4RtB" * 3
WORD = "hunter" + "2!x"
SHAPED = [
    "1234567890" + ":" + RANDOM[:35],
    *(prefix + "-" + RANDOM for prefix in ("sk", "sk-proj", "sk-ant-api03", "glpat", "xoxb")),
    *(prefix + "_" + RANDOM for prefix in ("ghp", "hf", "github_pat", "sk_live", "npm")),
    ".".join(("M" + RANDOM[:25], RANDOM[:6], RANDOM[:38])),
    "AK" + "IA" + RANDOM[:16].upper(),
    "AI" + "za" + RANDOM[:35],
    ".".join(("ey" + "J" + RANDOM, RANDOM, RANDOM)),
]


@pytest.mark.parametrize("secret", SHAPED, ids=range(len(SHAPED)))
@pytest.mark.parametrize("frame", ["{}", "use {} today.", "이건{}입니다", '"{}"', "x={}&y=1"])
def test_a_token_is_known_by_its_shape(secret, frame):
    assert redact(frame.format(secret)) == frame.format(REDACTED)


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("The password is {}.", WORD),
        ("the password is {}", "swordfish"),
        ("The password for the lab server is {}, do not share it", WORD),
        ("I changed the password to {} yesterday", WORD),
        ("password: {}", "swordfish"),
        ("**Password:** {}", WORD),
        ('{{"password": "{}"}}', "correct horse battery"),
        ("export DB_PASS={}", "swordfish"),
        ("mysql --password={} lab", WORD),
        ("login admin, password {}", WORD),
        ("id: lab / pw: {}", WORD),
        ("서버 비밀번호는 {}입니다.", WORD),
        ("비번 {} 이에요", "4821"),
        ("비밀번호를 {}로 바꿨어요", "swordfish"),
        ("암호: {}", WORD),
        *((frame, WORD) for frame in ("pwd: {}", "password - {}", "pw -> {}", "Password:\n{}")),
        ("<password>{}</password>", WORD),
        ("The password (admin) will be {}", WORD),
        ('password = "{}"', "it's-" + WORD),
        ("password: {}", "ab'" + WORD),
        ("AccountKey={};", RANDOM),
        ("Cookie: sessionid={}", RANDOM),
        ("https://example.org/a?sv=2020&sig={}", RANDOM),
        ("API 키는 {} 입니다", RANDOM),
        ("토큰은 {}", RANDOM),
        ("WANDB_API_KEY={}", "0123456789abcdef" * 2),
        ("aws_secret_access_key = {}", RANDOM + "/+a"),
        ("my api key is {}", RANDOM),
        ("https://example.org/v1?token={}&page=2", RANDOM),
        ("postgres://lab:{}@db.example.org/lab", WORD),
        ("redis://:{}@localhost", "p@ss"),
        ("Authorization: Bearer {}", RANDOM),
        ("Authorization: Basic {}", "bGFiOmxhYg=="),
        ("https://api.example.org/bot{}/getMe", SHAPED[0]),
    ],
    ids=lambda value: value if "{}" in value else "",
)
def test_a_secret_is_known_by_the_words_before_it(frame, secret):
    assert redact(frame.format(secret)) == frame.format(REDACTED)


@pytest.mark.parametrize("ending", ["\nAb==\n{0}END RSA {1}{0}", ""])
def test_a_private_key_goes_whole_even_if_it_was_cut_short(ending):
    key = ("{0}BEGIN RSA {1}{0}\n" + f"{RANDOM}\n{RANDOM}" + ending).format("-" * 5, "PRIVATE KEY")
    assert redact(f"here:\n{key}\nthanks all") == f"here:\n{REDACTED}\nthanks all"


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b fixed it",
        "sha256:" + "9f86d081884c7d65" * 4,
        "run 123e4567-e89b-12d3-a456-426614174000 at 12:30:45",
        "The password is wrong.",
        "the password is stored in the vault",
        "Enter your password to continue.",
        "The key is consistency, and the token is expired.",
        "max_tokens=4096, token limit 128000, eos_token=</s>",
        "primary key: station_id",
        "the BibTeX key is vaswani2017attention",
        "credentials: service-account-2024.json",
        "Password:\nSorry, try again. token -> word2vec, password - 12 characters",
        "key: 2025-holdout",
        "**Topic key:** error_bank/typescript/ts2322",
        "S3 key: runs/2025/seed1/results.csv",
        "api_key_env: OPENAI_API_KEY",
        "api_key = os.environ['OPENAI_API_KEY']",
        "password: ${DB_PASSWORD}",
        "sk-learn-compatible-estimators and task-specific-fine-tuning-2025",
        "hf_hub_download_with_retries",
        "https://example.org:8080/a@b and git@example.org:lab/repo.git",
        "비밀번호를 바꿔야 합니다. 토큰은 4096개까지입니다. 암호화 AES256",
        "InvalidToken: Unauthorized",
    ],
)
def test_hashes_code_and_prose_are_left_alone(text):
    assert redact(text) == text


PIECES = [*SHAPED[:3], WORD, RANDOM, REDACTED, "password", "token", "key", "비번", "는", " is "]
TEXTS = st.lists(st.sampled_from([*PIECES, *' \n:="@&.', "://", "a"]), max_size=12).map("".join)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(TEXTS | st.text(max_size=20), max_size=4))
def test_redacting_twice_or_together_gives_the_same(texts):
    once = [redact(text) for text in texts]
    assert redact_all(texts) == once == redact_all(once)


@pytest.mark.parametrize(
    "frame",
    [
        'export BW_SESSION="{}"',
        "export OP_SESSION_lab={} && op item list",
        "SECRET_KEY_BASE={} rails s",
        "set -x AUTH_COOKIE '{}'",
        "bw list items --session {}",
        "the primary key is {}",
    ],
)
def test_a_session_key_in_a_command_is_a_secret(frame):
    assert redact(frame.format(RANDOM + "+a/b==")) == frame.format(REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        "the primary key is order_id_2024",
        "The partition key is customer_order_id_2024_v2.",
        "primary_key: order_id_2024",
        "SORT_KEY=createdAtUtc2024_desc",
        "기본 키는 customer_order_id_2024 입니다",
        "export TMUX_SESSION=training-run-2024-03",
        "export SSH_AUTH_SOCK=/tmp/ssh-q7ZpX2mK9v/agent.1",
        "HERMES_SESSION_ID=20260304_101500_ab12cd34",
    ],
)
def test_the_name_of_a_column_or_a_session_is_no_secret(text):
    assert redact(text) == text
