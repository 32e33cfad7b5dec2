"""Between logs and agents written for RecoGym: log what one does, and train one on a log."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from jaxsim.core.errors import InputError
from jaxsim.recommend.events import Events
from jaxsim.recommend.observations import DefaultContext, Observation, OrganicSessions
from jaxsim.recommend.stepping import Stepper, forget_user, play_user

_CELLS_A_CHUNK = 2**20
_DTYPES = (np.float32, np.int64, bool, np.int32, bool, np.float64, np.float64)


def log_classic(stepper: Stepper, agent: Any, users: int, with_ps_all: bool) -> Iterator[Events]:
    """The events of the stepper's next `users` users, in chunks of whole users."""
    blank = np.zeros(stepper.rules.num_products if with_ps_all else 0)
    rows: list[tuple[Any, ...]] = []
    for user in range(users):
        time: float = 0
        for record, click, observation in play_user(stepper, agent, user):
            if record is not None:
                product, chances = (
                    np.asarray(record["a"]).item(),
                    _chances(agent, record, len(blank)),
                )
                rows.append((time, user, True, product, click, *chances))
            rows += [
                (view["t"], user, False, view["v"], False, np.nan, blank)
                for view in observation.sessions()
            ]
            time = observation.context().time()
        if user == users - 1 or len(rows) * (len(_DTYPES) + len(blank)) >= _CELLS_A_CHUNK:
            chunk = Events(*map(np.array, zip(*rows, strict=True), _DTYPES))
            yield chunk if with_ps_all else chunk._replace(ps_all=None)
            rows = []


def _chances(agent: Any, record: Mapping[str, Any], products: int) -> tuple[float, Any]:
    """`ps`, and `ps-a` unless `products` is 0."""
    ps = np.asarray(record.get("ps", np.nan), float).item()
    if not 0 < ps <= 1:
        raise InputError(
            f"{type(agent).__name__}.act must give its action's probability, in (0, 1], as 'ps', "
            f"but it returned {record!r}."
        )
    ps_all = np.array(record.get("ps-a", ()), float) if products else ()
    if len(ps_all) != products:
        raise InputError(
            f"with_ps_all needs {type(agent).__name__}.act to give {products} numbers as 'ps-a', "
            f"but it gave {len(ps_all)}."
        )
    return ps, ps_all


def train_classic(agent: Any, events: Events) -> None:
    """Call `train` for each ad, with the views before it, as a loop over `step_offline` would.

    Views that no ad follows come with None for the action. Each user's last call is `done`.
    """
    whole_times = np.all(events.time == np.floor(events.time))
    times = events.time.astype(np.int64) if whole_times else events.time
    columns = times, *events[1:6], events.opens_user, events.closes_user
    views = OrganicSessions()
    for row, cells in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        time, user, is_ad, product, click, ps, opens, closes = cells
        context = DefaultContext(time, user)
        if opens:
            forget_user(agent)
        if is_ad:
            ps_all = () if events.ps_all is None else events.ps_all[row]
            record = {"t": time, "u": user, "a": product, "ps": ps, "ps-a": ps_all}
            agent.train(Observation(context, views), record, int(click), closes)
        else:
            views.next(context, product)
            if closes:
                agent.train(Observation(context, views), None, None, True)
        if is_ad or closes:
            views = OrganicSessions()
