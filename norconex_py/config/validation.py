"""Checks each element against the schema type of the class that it was bound to."""

from collections.abc import Iterator, Sequence

from lxml import etree

from norconex_py.config.dialects.rules import Generation
from norconex_py.config.options import IGNORABLE, Option, is_object, options_of
from norconex_py.model.declare import Place
from norconex_py.model.diagnostics import Problem, Severity, did_you_mean
from norconex_py.model.tree import Node

XS = "{http://www.w3.org/2001/XMLSchema}"


def violations(
    bound: Sequence[tuple[Node, type]], generation: Generation, *, thorough: bool = False
) -> Iterator[Problem]:
    """Elements, attributes and text that have no place. Values are checked as they are read.

    xmlschema finds every violation, but takes a good part of a second to import. So unless `thorough` is set,
    libxml2, which stops at an element's first, is asked beforehand whether there is any.
    """
    names = {cls: f"class{index}" for index, cls in enumerate(dict.fromkeys(cls for _, cls in bound))}
    schema = _schema(names)
    document = etree.Element("config")
    nodes: dict[etree._Element, Node] = {}
    for node, cls in bound:
        _copy(node, etree.SubElement(document, names[cls]), cls, nodes)
    if not thorough and etree.XMLSchema(schema).validate(document):
        return
    import xmlschema

    validator = xmlschema.XMLSchema10(etree.tostring(schema, encoding="unicode"), validation="skip")
    severity = Severity.ERROR if generation == 3 else Severity.WARNING
    for error in validator.iter_errors(document):  # type: ignore[arg-type]
        yield from _explain(error, nodes, severity)


def _schema(names: dict[type, str]) -> etree._Element:
    schema = etree.Element(XS + "schema", nsmap={"xs": XS[1:-1]})
    root = _choice(etree.SubElement(etree.SubElement(schema, XS + "element", name="config"), XS + "complexType"))
    for cls, name in names.items():
        options = options_of(cls)
        has_text = any(option.place is Place.TEXT for option in options)
        body = _type(root, name, mixed=has_text)
        choice = _choice(body)
        wrappers: dict[str, etree._Element] = {}
        for option in options:
            if option.within and option.within not in wrappers:
                wrappers[option.within] = _choice(_type(choice, option.within))
            if option.place in (Place.ELEMENT, Place.ITEMS):
                _declare(wrappers[option.within] if option.within else choice, option)
        attributes = {"class", *(option.name for option in options if option.place is Place.ATTRIBUTE)}
        if any(slot in cls.__mro__ for slot in IGNORABLE):
            attributes.add("ignore")
        for attribute in attributes:
            etree.SubElement(body, XS + "attribute", name=attribute)
    for choice in schema.findall(f".//{XS}choice"):
        if not len(choice):
            choice.tag = XS + "sequence"
    return schema


def _type(parent: etree._Element, name: str, *, mixed: bool = False) -> etree._Element:
    element = etree.SubElement(parent, XS + "element", name=name)
    return etree.SubElement(element, XS + "complexType", mixed=str(mixed).lower())


def _choice(parent: etree._Element) -> etree._Element:
    return etree.SubElement(parent, XS + "choice", minOccurs="0", maxOccurs="unbounded")


def _declare(choice: etree._Element, option: Option) -> None:
    for tag in option.kinds:
        if not any(element.get("name") == tag for element in choice):
            _type(choice, tag, mixed=True)


def _copy(node: Node, element: etree._Element, cls: type | None, nodes: dict[etree._Element, Node]) -> None:
    """What is bound to a class of its own is left hollow: it is checked in its turn."""
    options = options_of(cls) if cls else ()
    hollow = {(o.within, tag) for o in options for tag, kind in o.kinds.items() if is_object(kind)}

    def fill(node: Node, element: etree._Element, within: str | None, depth: int) -> None:
        nodes[element] = node
        element.attrib.update(node.attrs)
        element.text = "text" if node.text and node.text.strip() else None
        for child in node.children if depth < 3 else ():
            copy = etree.SubElement(element, child.tag)
            nodes[copy] = child
            if (within, child.tag) not in hollow:
                fill(child, copy, child.tag, depth + 1)

    fill(node, element, None, 0)


def _explain(error: object, nodes: dict[etree._Element, Node], severity: Severity) -> Iterator[Problem]:
    from xmlschema import XMLSchemaChildrenValidationError, XMLSchemaValidationError
    from xmlschema.validators import XsdAttributeGroup, XsdGroup

    assert isinstance(error, XMLSchemaValidationError)
    node = nodes[error.elem]  # type: ignore[index]
    outcome = "" if severity is Severity.ERROR else " It is ignored."
    if isinstance(error, XMLSchemaChildrenValidationError) and isinstance(error.validator, XsdGroup):
        child = node.children[error.index]
        allowed = [str(element.name) for element in error.validator.iter_elements()]
        if child.tag not in allowed:
            message = f"<{child.tag}> does not belong in <{node.tag}>.{outcome}"
            yield Problem(severity, message, child.source, _advice(child.tag, allowed))
    elif isinstance(error.validator, XsdAttributeGroup):
        allowed = [name for name in error.validator if name]
        for name in node.attrs:
            if name not in allowed:
                message = f'<{node.tag}> has no attribute "{name}".{outcome}'
                yield Problem(severity, message, node.source, _advice(name, sorted(set(allowed) - {"class"})))
    elif node.text and node.text.strip():
        yield Problem(severity, f"<{node.tag}> cannot hold text.{outcome}", node.source)
    else:
        yield Problem(severity, f"<{node.tag}> is not valid: {error.reason}.", node.source)


def _advice(typed: str, allowed: list[str]) -> str | None:
    return did_you_mean(typed, allowed) or (f"Expected {', '.join(allowed)}." if 0 < len(allowed) <= 12 else None)
