"""The words that give a place query its structure, in English, Chinese and Japanese."""

import enum
from typing import Final

from replaymap.text.tokens import stem, tokenize


class Cue(enum.Enum):
    FILLER = enum.auto()
    """Asks about a place and does not help to find it."""
    NEAR = enum.auto()
    """A landmark follows."""
    IN = enum.auto()
    """A landmark, a street or a town follows."""
    NEAR_THAT = enum.auto()
    """A landmark comes before it."""
    IN_THAT = enum.auto()
    """A landmark, a street or a town comes before it."""
    NEAREST = enum.auto()
    TO = enum.auto()
    """After `nearest`, a landmark follows."""
    AND = enum.auto()
    CROSSING = enum.auto()
    UNIT = enum.auto()
    """The number of a flat or a floor is next to it."""


_PHRASES = {
    Cue.FILLER: """
        where|what|which|how|when|who|is|are|was|does|can|could|it|its|this|that|there|me|my|you|
        with|or|about|find|search|show|tell|get|go|please|looking for|called|named|located|
        location|locations|exact|address|coordinates|gps|latitude|longitude|lat|lon|lng|map|maps|
        google maps|directions|street view|photo|photos|picture|pictures|image|images|review|
        reviews|opening hours|opening times|hours|open now|phone|phone number|telephone|tel|call|
        contact|website|www|com|official|info|information|menu|prices|tickets|history|best|nearby|
        near me|current location|branch|storefront|
        facade|exterior|sign|signage|logo|what city|which city|
        which country|请问|在哪里|在哪儿|在哪|哪里|哪个城市|哪个|是什么|怎么走|怎么去|位于|
        具体位置|位置|地址|坐标|经纬度|地图|街景|地方|距离|电话|电话号码|联系电话|联系方式|
        营业时间|开放时间|门票|照片|图片|招牌|门头|门口|外观|评价|官网|查找|搜索|一家|叫做|名叫|叫|
        分店|门店|はどこ|はどこですか|どこ|ですか|への行き方|行き方|アクセス|場所|住所|電話番号|
        営業時間|写真|画像|看板|外観|口コミ|地図|という|最寄り|最寄りの|を探す|教えて|店舗|
        有什么|有没有|有哪些|哪些|哪家|推荐|好吃|好玩|おすすめ
    """,
    Cue.NEAR: """
        near|near to|nearby to|next to|close to|closest to|nearest to|around|beside|opposite|
        across from|adjacent to|in front of|behind|outside|cerca de|près de|vicino a|perto de|
        in der nähe von|рядом с|возле|около|靠近|临近
    """,
    Cue.IN: "in|inside|within|at|on|by|off|along",
    Cue.NEAR_THAT: """
        最近|附近|周边|周围|旁边|旁|对面|边上|一带|近く|の近く|周辺|の周辺|付近|近辺|のそば|の隣|
        の前|근처|주변
    """,
    Cue.IN_THAT: "的|里的|里面|内的|校内|の|にある",
    Cue.NEAREST: "nearest|closest",
    Cue.TO: "to|from",
    Cue.AND: "and|meets|x|y|et|und|и|与|和|跟|及|と",
    Cue.CROSSING: """
        corner|corner of|intersection|intersection of|junction|junction of|crossing|crossroads|
        esquina|交叉口|交叉路口|十字路口|路口|交口|交汇处|交界处|交差点|の交差点|の角
    """,
    Cue.UNIT: "apt|apartment|suite|ste|unit|floor|fl|room|rm|flat|室|单元|层|階",
}

CUES: Final = {
    "".join(map(stem, tokenize(phrase))): cue
    for cue, phrases in _PHRASES.items()
    for phrase in phrases.split("|")
}
"""By the phrase's stems, joined."""

_DESCRIPTIVE = """
    old new big small large little tall high low long modern historic ancient famous popular nice
    good cheap local main central downtown rural urban coastal mobile public private red orange
    yellow green blue purple pink brown black white grey gray gold golden silver dark light bright
    brick stone glass wood wooden marble concrete metal steel roof window door wall awning canopy
    balcony fence entrance front back side view corner reading split bath march may spring summer
    winter day night union liberty independence commerce enterprise mission paradise hope surprise
    normal university center centre
"""
DESCRIPTIVE_WORDS: Final = frozenset(_DESCRIPTIVE.split())
"""In lower case or first in a text, these describe a place. Many are also some town's name."""
