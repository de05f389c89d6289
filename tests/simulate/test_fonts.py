import pytest
from PIL import Image

from replaymap.errors import ReplaymapError
from replaymap.simulate import shaping
from replaymap.simulate.font_files import FontFile, path_of
from replaymap.simulate.fonts import draw_text, has_glyphs, text_mask, wrapped


@pytest.mark.parametrize("text", ["Łódź", "Şişli", "Hà Nội", "Ἀθῆναι", "Тверь", "清华園", "서울"])
def test_each_letter_has_a_glyph_of_its_own(text):
    assert has_glyphs(text)
    masks = {text_mask(letter, 20).tobytes() for letter in f"{text}\u0627"}
    assert len(masks) == len(set(text)) + 1


NAMES = [
    *("القاهرة", "ירושלים", "กรุงเทพที่", "दिल्ली", "ঢাকা", "சென்னை"),
    *("హైదరాబాద్", "ಬೆಂಗಳೂರು", "കൊച്ചി", "અમદાવાદ", "ਅੰਮ੍ਰਿਤਸਰ", "ଭୁବନେଶ୍ୱର"),
    *("ශ්\u200dරී", "ភ្នំពេញ", "ရန်ကုန်", "ວຽງຈັນ", "თბილისი", "Երևան", "አዲስ"),
]


@pytest.mark.parametrize("text", NAMES)
def test_a_shaped_name_is_drawn_whole(text):
    assert has_glyphs(text)
    ink = sum(shaping.render(text, 40, 500)[0].tobytes())
    assert sum(text_mask(text, 40).tobytes()) == ink > 0


@pytest.mark.parametrize("text", ["ལྷ་ས", "Café 🍕"])
def test_other_scripts_are_declined(text):
    assert not has_glyphs(text)


def test_right_to_left_words_and_their_numbers_are_in_order():
    assert shaping.runs_of("شارع ٢٦ (يوليو)") == ["(", "يوليو", ")", " ", "٢٦", " ", "شارع"]
    assert shaping.runs_of("כביש 40") == ["4", "0", " ", "כביש"]
    for vowelled in ("מִגְדָּל", "مَدِينَة"):
        assert shaping.runs_of(vowelled) == [vowelled]


def test_letters_join_unless_a_non_joiner_parts_them():
    joined, parted = (text_mask(text, 40).width for text in ("سس", "س\u200cس"))
    assert joined + 5 < parted


def test_consonants_form_a_conjunct():
    assert shaping.advance("क्ष", 40, 500) < 0.7 * shaping.advance("कष", 40, 500)


def test_a_separate_accent_joins_its_letter():
    assert text_mask("Ko\u0308ln", 20) == text_mask("Köln", 20)


def test_lines_break_between_words_or_evenly_where_there_are_none():
    assert wrapped("Original Sokos Hotel Helsinki", 16) == "Original Sokos\nHotel Helsinki"
    assert wrapped("Siltavuorenpengerkatu", 16) == "Siltavuorenpengerkatu"
    assert wrapped("北京邮电大学学生食堂", 16) == "北京邮电大\n学学生食堂"


@pytest.mark.parametrize("text", ["Ii", "Llanfairpwllgwyngyll Railway Station", "東京都"])
def test_writing_fills_its_box_and_stays_inside(text):
    image = Image.new("RGB", (400, 200))
    draw_text(image, text, (100, 50, 300, 150), "white")
    left, top, right, bottom = image.getbbox()
    assert min(left - 100, top - 50, 300 - right, 150 - bottom) >= 0
    assert max((right - left) / 200, (bottom - top) / 100) > 0.5


def test_an_altered_font_is_refused_and_its_package_is_never_run(tmp_path, monkeypatch):
    (tmp_path / "some_font").mkdir()
    (tmp_path / "some_font/__init__.py").write_text("raise SystemExit")
    (tmp_path / "some_font/a.ttf").write_text("altered")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ReplaymapError, match="reinstall the package some_font"):
        path_of(FontFile("some_font", "a.ttf", "0" * 16))
