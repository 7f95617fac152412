"""Pages are built as element trees, so that no text can turn into markup."""

from xml.etree.ElementTree import Element, SubElement


def add(parent: Element, tag: str, text: str | None = None, **attributes: str | float) -> Element:
    """Append a child. In attribute names `_` stands for `-`, and `class_` for `class`."""
    child = SubElement(parent, tag)
    child.text = text
    for name, value in attributes.items():
        written = value if isinstance(value, str) else f"{value:.5g}"
        child.set(name.rstrip("_").replace("_", "-"), written)
    return child
