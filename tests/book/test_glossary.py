"""The rule that links a page's words to the glossary."""

from docutils import nodes
from docutils.core import publish_doctree

from book.support.glossary import link_first_uses, terms

GLOSSARY = """
Attribute, trait
  A number.

Code (autoencoder)
  A vector.

Encoder
  A network.

H
  A mean.

Zero-shot
  Without pictures.

Zero-shot accuracy
  A share.
"""


def links(text):
    page = publish_doctree(text)
    before = page.astext()
    link_first_uses(page, terms(publish_doctree(GLOSSARY)), "")
    assert page.astext() == before
    return [(link.astext(), link["refuri"]) for link in page.findall(nodes.reference)]


def test_only_the_first_use_of_an_entry_is_linked():
    found = links("Traits reach H and an encoder.\n\nAn attribute, a trait and an encoder.")
    assert found == [("Traits", "#term-attribute"), ("H", "#term-h"), ("encoder", "#term-encoder")]


def test_headings_code_links_and_parts_of_words_are_passed_over():
    text = "Encoder\n=======\n\n``encoder``, `trait <x>`_, class-encoder, 3 h, portrait, encoders."
    assert links(text) == [("trait", "x"), ("encoders", "#term-encoder")]


def test_an_everyday_word_is_linked_only_beside_its_subject():
    assert links("Our code runs.\n\nAutoencoders make codes.") == [("codes", "#term-code")]


def test_the_longer_term_wins_even_across_a_line_break():
    assert links("Zero-shot\naccuracy") == [("Zero-shot\naccuracy", "#term-zero-shot-accuracy")]
