import pytest

from replaymap.text.alphabets import transliterated, with_hangul_spelt


@pytest.mark.parametrize(
    ("name", "latin"),
    [
        ("Красная площадь", "krasnaya ploshchad"),
        ("Невский проспект 28", "nevsky prospekt 28"),
        ("Хрещатик", "khreshchatik"),
        ("Πλατεία Συντάγματος", "plateia syntagmatos"),
        ("Cafe Ёлка", "cafe elka"),
        ("Арбатская (Филёвская линия)", "arbatskaya (filevskaya liniya)"),
        ("Солом’янська площа, Київ", "solomyanska ploshcha, kyiv"),
        ("Гагарин көшесі", "gagarin koshesi"),
        ("Больша\u0301я", "bolshaya"),
        ("Köln", ""),
    ],
)
def test_cyrillic_and_greek_names_get_a_latin_spelling(name, latin):
    assert transliterated(name) == latin


@pytest.mark.parametrize(
    ("name", "latin"),
    [
        ("경복궁", "gyeongbokgung"),
        ("여의도", "yeouido"),
        ("수원", "suwon"),
        ("종로", "jongno"),
        ("을지로", "euljiro"),
        ("신림", "sillim"),
        ("왕십리", "wangsimni"),
        ("n로", "nro"),
    ],
)
def test_hangul_is_spelt_as_on_korean_signs(name, latin):
    assert "".join(with_hangul_spelt(name)) == latin


@pytest.mark.parametrize(
    ("name", "latin"), [("설악산", "seoraksan"), ("북악산", "bugaksan"), ("독립문", "dongnimmun")]
)
def test_sounds_link_within_a_korean_word(name, latin):
    assert "".join(with_hangul_spelt(name, is_one_word=True)) == latin


def test_every_syllable_of_hangul_has_a_spelling():
    syllables = list(map(chr, range(ord("가"), ord("힣") + 1)))
    assert all(sound.isascii() and sound.isalpha() for sound in with_hangul_spelt(syllables))
