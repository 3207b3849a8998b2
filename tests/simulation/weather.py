"""What a seed draws first: the faults, the pipeline's habits and what people may do."""

from dataclasses import dataclass

HABITS = (
    *("labels", "renamed_labels", "shared", "sdists", "link_hosts", "aliases"),
    *("snapshots", "order", "os levels", "pythons", "counters", "branches", "retention"),
    *("wheel_variants", "prereleases", "pins", "prunes", "busy"),
    *("rebuilds", "siblings"),
)
_CHANCES = {"retention": 0.15, "busy": 0.3, "rebuilds": 0.3, "siblings": 0.15}
# These show only where many builds meet in one slot, as they do in a busy project.
_WHEN_BUSY = {"pythons": 0.5, "pins": 0.4, "prunes": 0.4, "retention": 0.25}


@dataclass(frozen=True)
class Weather:
    fault_rate: float = 0
    stall_rate: float = 0.02
    dies_after_stall: float = 0  # the chance that a write which was stalled is a worker's last
    outdate_rate: float = 0  # the chance that a request which was cut off loses its point
    late_writes: bool = False
    lax_store: bool = False  # keeps no condition but that of a put on an existing key
    blind_copies: bool = False  # ignores the source condition of a seal's copy
    opaque_etags: bool = False
    one_write_a_second: bool = False  # to a key, as on R2
    sends_events: bool = False
    small_bytes: int = 10_000  # at 0, every wheel counts as large
    is_adopted: bool = False
    has_foreign_pages: bool = False
    builds_per_page: int = 2  # of the catalogue
    rivals_kept: int = 10
    habits: tuple[str, ...] = ()  # of the project's pipeline
    actions: tuple[str, ...] = ("upload",) * 6 + ("overwrite", "delete", "duplicate")


def draw_weather(rng):
    extras = {
        "delete": 0.5,
        "operate": 0.6,
        "configure": 0.1,
        "damage": 0.1,
        "retry": 0.4,
        "merge": 0.4,
        "name_release": 0.2,
        "copy": 0.1,
        "archive": 0.15,
        "deny": 0.15,
        "lose_decisions": 0.15,
        "waver": 0.1,
        "edit": 0.15,
        "litter": 0.15,
        "upload_unheard": 0.15,
    }
    chosen = [action for action, chance in extras.items() if rng.random() < chance]
    store = rng.random()
    return Weather(
        fault_rate=rng.choice([0, 0.003, 0.01, 0.03]),
        stall_rate=rng.choice([0.002, 0.02, 0.05]),
        dies_after_stall=rng.choice([0, 0.3]),
        outdate_rate=rng.choice([0, 0.6]),
        late_writes=rng.random() < 0.15,
        lax_store=store < 0.2,
        blind_copies=store > 0.7,
        one_write_a_second=0.6 < store < 0.75,
        opaque_etags=rng.random() < 0.15,
        sends_events=rng.random() < 0.5,
        small_bytes=rng.choice([0, 10_000]),
        is_adopted=rng.random() < 0.1,
        has_foreign_pages=rng.random() < 0.1,
        builds_per_page=rng.choice([1, 2, 3, 40]),
        rivals_kept=rng.choice([1, 2, 10]),
        habits=_draw_habits(rng),
        actions=(*Weather.actions, *chosen, *chosen, *(["operate"] * 3 * ("operate" in chosen))),
    )


def _draw_habits(rng):
    is_busy = rng.random() < _CHANCES["busy"]
    chances = _CHANCES | (_WHEN_BUSY if is_busy else {}) | {"busy": is_busy}
    return tuple(habit for habit in HABITS if rng.random() < chances.get(habit, 0.2))
