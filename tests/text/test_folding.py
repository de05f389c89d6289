import pytest
from hypothesis import given
from hypothesis import strategies as st

from replaymap.text.folding import fold, words
from replaymap.text.romanize import romanize
from replaymap.text.spellings import spellings, without_division


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Île d’Oléron", "ile d'oleron"),
        ("STRAßE", "strasse"),
        ("Łódź", "lodz"),
        ("İstanbul", "istanbul"),
        ("Đà Nẵng", "da nang"),
        ("Αθήνα", "ΑΘΗΝΑ"),
        ("Орёл", "орел"),
        ("ＫＦＣ　１２", "kfc 12"),
        ("ｽﾞｼ", "ズシ"),
        ("臺灣大學", "台湾大学"),
        ("東京駅", "东京驿"),
        ("الإسكندرية", "الاسكندرية"),
        ("٣٥", "35"),
        ("Ko\u0308ln", "Köln"),
        ("soft\u00adhyphen", "softhyphen"),
    ],
)
def test_spellings_of_one_name_fold_alike(one, other):
    assert fold(one) == fold(other)


@pytest.mark.parametrize(("one", "other"), [("мой", "мои"), ("ズシ", "スシ"), ("कमल", "कमला")])
def test_a_mark_that_makes_another_letter_is_kept(one, other):
    assert fold(one) != fold(other)


def test_each_chinese_character_is_a_word():
    assert words("中关村1号 Café") == ("中", "关", "村", "1", "号", "cafe")


def test_kana_sound_as_in_hepburn():
    heard = romanize("ショップ きゃっち ジャズ ファミリーマート ティー づ")
    assert heard == ("shoppu", "kyatchi", "jazu", "famirimato", "ti", "dzu")


def test_sounds_are_those_of_nominatims_transliteration():
    assert romanize("麻布十番 市ヶ谷 鉄") == ("ma", "bu10fan", "shike", "gu", "zhi")


def test_sounds_break_only_before_a_chinese_character_that_follows_no_number():
    assert romanize("五道口2号馆") == ("5dao", "kou2hao", "guan")
    assert romanize("東京タワー") == romanize("冬京たわ") == ("dong", "jingtawa")
    assert romanize("Île d’Oléron") == words("Île d’Oléron")


@given(st.text(max_size=12))
def test_words_are_never_empty_and_hold_no_spaces(text):
    assert all(word and word == "".join(word.split()) for word in words(text))


@pytest.mark.parametrize(
    ("name", "variant"),
    [
        ("Köln", "Koeln"),
        ("Main Street", "main st"),
        ("Hauptstraße", "haupt str"),
        ("Mannerheimin aukio", "Mannerheiminaukio"),
        ("Тверская улица", "тверская ул."),
        ("Louvre (Richelieu)", "Louvre"),
        ("One;Two", "Two"),
    ],
)
def test_a_name_has_its_own_words_first_and_then_variants(name, variant):
    assert words(variant) in spellings(name)[1:]


def test_a_division_is_dropped_unless_it_is_half_of_the_name():
    assert list(map(without_division, ["仙台市", "京都", "沙市", "Paris"])) == [
        "仙台",
        "京都",
        "沙市",
        "Paris",
    ]
