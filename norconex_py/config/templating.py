"""Renders a config as the Velocity template that it is."""

import os
from collections.abc import Mapping
from pathlib import Path

from norconex_py.config.dialects.rules import Generation
from norconex_py.config.variables import Overrides, java_system_properties, read_variables
from norconex_py.config.xmltree import read_xml_text
from norconex_py.java.velocity import Dialect, Place, Rendering, TemplateError, render
from norconex_py.model.diagnostics import ConfigError, Problem, Severity
from norconex_py.model.files import path_of_file_url
from norconex_py.model.tree import Source


def source_of(place: Place) -> Source:
    return Source(str(place.file), place.line)


def fragment_path(name: str, named_in: Path) -> Path:
    """A fragment's path is relative to the file that names it, and may have either kind of slash."""
    if name.startswith("file://"):
        name = path_of_file_url(name)
    return Path(os.path.normpath(named_in.parent / name.replace("\\", "/")))


class ConfigTemplate:
    """One rendering of a config. Afterwards, `files` and `from_environment` say what went into it."""

    def __init__(self, generation: Generation, properties: Mapping[str, str], environment: Mapping[str, str]) -> None:
        self.files: list[Path] = []
        self.from_environment: dict[str, str] = {}
        self._generation = generation
        self._properties = Overrides(properties, loose=generation == 3)
        self._environment = Overrides.of_environment(environment if generation == 3 else {})
        self._fragments: dict[Path, tuple[Path, str, dict[str, str]]] = {}

    def render(self, text: str, file: Path, variables: Mapping[str, str]) -> Rendering:
        try:
            if self._generation == 2:
                return render(text, file, Dialect.V1, variables, self)
            return render(text, file, Dialect.V2, {**java_system_properties(), **variables}, self)
        except TemplateError as error:
            message = f"Template error: {error.message.rstrip('.')}" + "." * (not error.message.endswith("?"))
            raise ConfigError(Problem(Severity.ERROR, message, source_of(error.place))) from None

    def fragment(self, name: str, place: Place) -> tuple[Path, str, dict[str, str]]:
        path = fragment_path(name, place.file)
        if path not in self._fragments:
            text, variables = read_xml_text(path, source_of(place)), {}
            self.files.append(path)
            if (beside := path.with_suffix(".properties")).is_file():
                variables = read_variables(beside)
                self.files.append(beside)
            self._fragments[path] = path, text, variables
        return self._fragments[path]

    def fixed(self, name: str) -> str | None:
        return self._properties.get(name)

    def printed(self, name: str) -> str | None:
        value = self._environment.get(name)
        if value is None:
            return self.fixed(name)
        self.from_environment[name] = value
        return value
