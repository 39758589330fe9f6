"""Keep a task with a rule as a file in `DSA_HOME/tasks`, where it is known by name."""

import json
import re
from pathlib import Path

from dsa_core.data.rules.wording import as_text
from dsa_core.data.tasks import Task, built_in_tasks, own_tasks_folder
from dsa_core.support.errors import InputError
from dsa_core.support.writing import writing


def save_task(task: Task, overwrite: bool = False) -> Path:
    """Write the task's file, and return its path.

    Args:
        task: One with a rule. Its holds are written out, so that the file keeps its meaning.
        overwrite: Whether to replace a task of that name.
    """
    if not task.rule:
        raise InputError(f"The task {task.name} has no rule to save.")
    if not re.fullmatch(r"\w([\w +-]{0,78}\w)?", task.name):
        raise InputError(f"{task.name!r} cannot name a task. Use letters, digits and hyphens.")
    if task.name in built_in_tasks():
        raise InputError(f"{task.name} is the name of a built-in task. Choose another name.")
    path = own_tasks_folder() / f"{task.name}.toml"
    if path.exists() and not overwrite:
        raise InputError(f"There is already a task {task.name}. Choose another name.")
    fields = {"rule": as_text(task.rule.condition, every_hold=True)}
    fields |= task.rule.model_dump(exclude={"condition"})
    fields |= task.model_dump(exclude={"name", "rule", "implied_by"}, exclude_defaults=True)
    # JSON's texts, numbers, truths and lists are TOML's too.
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items()]
    with writing(path, overwrite) as draft:
        draft.write_text("".join(lines), encoding="utf-8")
    return path
