"""OpenStreetMap's categories in AMAP's and Google's terms, and back."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

from replaymap.errors import InputError


class Category(NamedTuple):
    tag: str
    """An OpenStreetMap tag, or a bare key for every value that has no row of its own."""
    google: str
    amap_code: str
    amap_label: str


# Where rows share a provider's term, the first is what that term reads as. Of a Google place's
# several types the earliest row wins, as Google shuffles them between calls.
_TABLE = """
place=country               country                     190101 地名地址信息;普通地名;国家名
place=state                 administrative_area_level_1 190102 地名地址信息;普通地名;省级地名
place=province              administrative_area_level_1 190102 地名地址信息;普通地名;省级地名
place=city                  locality                    190104 地名地址信息;普通地名;地市级地名
place=county                administrative_area_level_2 190105 地名地址信息;普通地名;区县级地名
place=town                  locality                    190106 地名地址信息;普通地名;乡镇级地名
place=village               locality                    190108 地名地址信息;普通地名;村庄级地名
place=hamlet                locality                    190108 地名地址信息;普通地名;村庄级地名
place=suburb                sublocality                 190107 地名地址信息;普通地名;街道级地名
place=neighbourhood         neighborhood                190100 地名地址信息;普通地名;普通地名
place=quarter               neighborhood                190100 地名地址信息;普通地名;普通地名
place                       point_of_interest           190000 地名地址信息;地名地址信息;地名地址信息
place=postcode              postal_code                 190000 地名地址信息;地名地址信息;地名地址信息
place=house                 street_address              190400 地名地址信息;门牌信息;门牌信息
place=square                plaza                       110105 风景名胜;公园广场;城市广场
aeroway=aerodrome           airport                     150104 交通设施服务;机场相关;飞机场
railway=station             train_station               150200 交通设施服务;火车站;火车站
station=subway              subway_station              150500 交通设施服务;地铁站;地铁站
railway=subway_entrance     subway_station              150501 交通设施服务;地铁站;出入口
railway=tram_stop           light_rail_station          150600 交通设施服务;轻轨站;轻轨站
amenity=bus_station         bus_station                 150400 交通设施服务;长途汽车站;长途汽车站
highway=bus_stop            bus_stop                    150700 交通设施服务;公交车站;公交车站相关
amenity=ferry_terminal      ferry_terminal              150300 交通设施服务;港口码头;港口码头
amenity=taxi                taxi_stand                  151100 交通设施服务;出租车;出租车
amenity=hospital            hospital                    090100 医疗保健服务;综合医院;综合医院
amenity=university          university                  141201 科教文化服务;学校;高等院校
amenity=college             university                  141201 科教文化服务;学校;高等院校
amenity=kindergarten        preschool                   141204 科教文化服务;学校;幼儿园
amenity=school              school                      141200 科教文化服务;学校;学校
amenity=library             library                     140500 科教文化服务;图书馆;图书馆
tourism=museum              museum                      140100 科教文化服务;博物馆;博物馆
tourism=gallery             art_gallery                 140400 科教文化服务;美术馆;美术馆
tourism=zoo                 zoo                         110102 风景名胜;公园广场;动物园
tourism=aquarium            aquarium                    110104 风景名胜;公园广场;水族馆
tourism=theme_park          amusement_park              080501 体育休闲服务;休闲场所;游乐场
tourism=camp_site           campground                  080504 体育休闲服务;休闲场所;露营地
tourism=hostel              hostel                      100201 住宿服务;旅馆招待所;青年旅舍
tourism=guest_house         guest_house                 100200 住宿服务;旅馆招待所;旅馆招待所
tourism=motel               motel                       100200 住宿服务;旅馆招待所;旅馆招待所
tourism=hotel               lodging                     100100 住宿服务;宾馆酒店;宾馆酒店
amenity=fuel                gas_station                 010100 汽车服务;加油站;加油站
shop=mall                   shopping_mall               060100 购物服务;商场;商场
shop=department_store       department_store            060102 购物服务;商场;普通商场
shop=supermarket            supermarket                 060400 购物服务;超级市场;超市
shop=convenience            convenience_store           060200 购物服务;便民商店/便利店;便民商店/便利店
amenity=cinema              movie_theater               080601 体育休闲服务;影剧院;电影院
amenity=theatre             performing_arts_theater     080603 体育休闲服务;影剧院;剧场
amenity=casino              casino                      080307 体育休闲服务;娱乐场所;博彩中心
amenity=cafe                cafe                        050500 餐饮服务;咖啡厅;咖啡厅
shop=bakery                 bakery                      050800 餐饮服务;糕饼店;糕饼店
amenity=ice_cream           ice_cream_shop              050700 餐饮服务;冷饮店;冷饮店
amenity=fast_food           fast_food_restaurant        050300 餐饮服务;快餐厅;快餐厅
amenity=restaurant          restaurant                  050000 餐饮服务;餐饮相关场所;餐饮相关
amenity=nightclub           night_club                  080301 体育休闲服务;娱乐场所;夜总会
amenity=bar                 bar                         080304 体育休闲服务;娱乐场所;酒吧
amenity=pub                 pub                         080304 体育休闲服务;娱乐场所;酒吧
amenity=pharmacy            pharmacy                    090601 医疗保健服务;医药保健销售店;药房
amenity=dentist             dentist                     090202 医疗保健服务;专科医院;口腔医院
amenity=doctors             doctor                      090300 医疗保健服务;诊所;诊所
amenity=clinic              doctor                      090300 医疗保健服务;诊所;诊所
amenity=veterinary          veterinary_care             090700 医疗保健服务;动物医疗场所;动物医疗场所
amenity=bank                bank                        160100 金融保险服务;银行;银行
amenity=post_office         post_office                 070400 生活服务;邮局;邮局
amenity=police              police                      130501 政府机构及社会团体;公检法机构;公安警察
amenity=courthouse          courthouse                  130503 政府机构及社会团体;公检法机构;法院
amenity=fire_station        fire_station                130504 政府机构及社会团体;公检法机构;消防机关
office=diplomatic           embassy                     130201 政府机构及社会团体;外国机构;外国使领馆
office=government           local_government_office     130100 政府机构及社会团体;政府机关;政府机关相关
amenity=townhall            city_hall                   130100 政府机构及社会团体;政府机关;政府机关相关
amenity=place_of_worship    place_of_worship            110205 风景名胜;风景名胜;寺庙道观
amenity=marketplace         market                      060700 购物服务;综合市场;综合市场
amenity=car_rental          car_rental                  010900 汽车服务;汽车租赁;汽车租赁
amenity=car_wash            car_wash                    010500 汽车服务;洗车场;洗车场
amenity=toilets             public_bathroom             200300 公共设施;公共厕所;公共厕所
leisure=stadium             stadium                     080101 体育休闲服务;运动场馆;综合体育馆
leisure=fitness_centre      gym                         080111 体育休闲服务;运动场馆;健身中心
leisure=sports_centre       sports_complex              080100 体育休闲服务;运动场馆;运动场所
leisure=park                park                        110101 风景名胜;公园广场;公园
leisure=garden              garden                      110103 风景名胜;公园广场;植物园
shop=clothes                clothing_store              061100 购物服务;服装鞋帽皮具店;服装鞋帽皮具店
shop=shoes                  shoe_store                  061102 购物服务;服装鞋帽皮具店;品牌鞋店
shop=jewelry                jewelry_store               061202 购物服务;专卖店;珠宝首饰工艺品
shop=books                  book_store                  061205 购物服务;专卖店;书店
shop=bicycle                bicycle_store               061208 购物服务;专卖店;自行车专卖店
shop=alcohol                liquor_store                061210 购物服务;专卖店;烟酒专卖店
shop=pet                    pet_store                   061211 购物服务;专卖店;宠物用品店
shop=electronics            electronics_store           060300 购物服务;家电电子卖场;家电电子卖场
shop=florist                florist                     060501 购物服务;花鸟鱼虫市场;花卉市场
shop=furniture              furniture_store             060600 购物服务;家居建材市场;家居建材市场
shop=hardware               hardware_store              060603 购物服务;家居建材市场;建材五金市场
shop=sports                 sporting_goods_store        060900 购物服务;体育用品店;体育用品店
shop=hairdresser            hair_care                   071100 生活服务;美容美发店;美容美发店
shop=beauty                 beauty_salon                071100 生活服务;美容美发店;美容美发店
shop=laundry                laundry                     071500 生活服务;洗衣店;洗衣店
shop=travel_agency          travel_agency               070100 生活服务;旅行社;旅行社
shop=car                    car_dealer                  020000 汽车销售;汽车销售;汽车销售
shop=car_repair             car_repair                  030000 汽车维修;汽车维修;汽车维修
amenity=atm                 atm                         160300 金融保险服务;自动提款机;自动提款机
amenity=parking             parking                     150900 交通设施服务;停车场;停车场相关
tourism=attraction          tourist_attraction          110000 风景名胜;风景名胜相关;旅游景点
tourism=viewpoint           tourist_attraction          110209 风景名胜;风景名胜;观景点
landuse=residential         housing_complex             120300 商务住宅;住宅区;住宅区
historic                    historical_landmark         110200 风景名胜;风景名胜;风景名胜
shop                        store                       060000 购物服务;购物相关场所;购物相关场所
office                      corporate_office            170000 公司企业;公司企业;公司企业
healthcare                  health                      090000 医疗保健服务;医疗保健服务场所;医疗保健服务场所
public_transport            transit_station             150000 交通设施服务;交通服务相关;交通服务相关
natural                     natural_feature             190200 地名地址信息;自然地名;自然地名
highway                     route                       190301 地名地址信息;交通地名;道路名
building                    premise                     120000 商务住宅;商务住宅相关;商务住宅相关
boundary                    political                   190100 地名地址信息;普通地名;普通地名
leisure                     point_of_interest           080000 体育休闲服务;体育休闲服务场所;体育休闲服务场所
"""  # noqa: E501
KINDS = tuple(Category(*line.split()) for line in _TABLE.strip().splitlines())

_OTHER = Category("", "point_of_interest", "070000", "生活服务;生活服务场所;生活服务场所")
_BY_TAG = {kind.tag: kind for kind in KINDS}

_AMAP_CODES = {"中餐厅": "050100", "外国餐厅": "050200"}

# Google's finer terms, by the coarser one that a place also has.
_GOOGLE_PARENTS = {
    "church": "place_of_worship",
    "coffee_shop": "cafe",
    "drugstore": "pharmacy",
    "fast_food_restaurant": "restaurant",
    "grocery_or_supermarket": "supermarket",
    "grocery_store": "supermarket",
    "guest_house": "lodging",
    "hair_salon": "hair_care",
    "hindu_temple": "place_of_worship",
    "hostel": "lodging",
    "hotel": "lodging",
    "mosque": "place_of_worship",
    "motel": "lodging",
    "primary_school": "school",
    "pub": "bar",
    "secondary_school": "school",
    "synagogue": "place_of_worship",
}
_GOOGLE_EVERYTHING = ("establishment", "point_of_interest")
_GOOGLE_COLLECTIONS = {
    "(cities)": ("place=city", "place=town", "place=village"),
    "(regions)": ("place", "boundary"),
    "address": ("highway", "place=house", "building"),
    "geocode": ("place", "boundary", "highway", "building"),
}


def kind_of(category: str) -> Category:
    return _BY_TAG.get(category) or _BY_TAG.get(category.partition("=")[0]) or _OTHER


def is_among(category: str, tags: tuple[str, ...]) -> bool:
    """Whether a category is one of these tags, or has one of them as its key."""
    return category in tags or category.partition("=")[0] in tags


def kinds_for(tags: Iterable[str]) -> list[Category]:
    """What to ask a provider for, to find places with any of these tags or keys."""
    kinds = []
    for tag in tags:
        below = [kind for kind in KINDS if tag in (kind.tag, kind.tag.partition("=")[0])]
        if not below and kind_of(tag) is _OTHER:
            raise InputError(f"AMAP and Google have no category for {tag!r}")
        kinds += below or [kind_of(tag)]
    return kinds


def _category(kind: Category | None) -> str:
    return "" if kind is None else kind.tag if "=" in kind.tag else f"{kind.tag}=yes"


# AMAP's codes have three levels of two digits, and 00 stands for any.


def _stem(code: str) -> str:
    return code.removesuffix("00").removesuffix("00")


@functools.lru_cache(maxsize=1024)
def _amap_kind(term: str) -> Category | None:
    """The row for a code or a label, or else for the nearest level above it."""
    if term.isdecimal():
        codes = (term, term[:4] + "00", term[:2] + "0000")
        return next((kind for code in codes for kind in KINDS if kind.amap_code == code), None)
    if term.isascii():  # Labels are in Chinese.
        return None
    levels = term.split(";")
    for depth in (3, 2, 1):
        below = [kind for kind in KINDS if kind.amap_label.split(";")[:depth] == levels[:depth]]
        if below:
            return _amap_kind(below[0].amap_code[: 2 * depth].ljust(6, "0"))
    return None


def from_amap(term: str) -> str:
    """The category of a POI with this `typecode` or `type`."""
    return _category(_amap_kind(term.partition("|")[0]))


def amap_filter(types: str) -> tuple[str, ...]:
    """The categories that a `types` parameter asks for, by code or by label."""
    tags: list[str] = []
    for term in filter(None, types.split("|")):
        stem = _stem(term) if term.isdecimal() else None
        below = [
            kind.tag
            for kind in KINDS
            if (kind.amap_code.startswith(stem) if stem else term in kind.amap_label.split(";"))
        ]
        above = _amap_kind(_AMAP_CODES.get(term, term))
        # A term that we don't know must match nothing, not everything.
        tags += below or [above.tag if above else f"amap={term}"]
    return tuple(dict.fromkeys(tags))


# Google


def _google_parent(term: str) -> str:
    return "restaurant" if term.endswith("_restaurant") else _GOOGLE_PARENTS.get(term, term)


def from_google(types: Iterable[str]) -> str:
    """The category of a place with these types, in whatever order."""
    own = set(types).difference(_GOOGLE_EVERYTHING)
    own |= set(map(_google_parent, own))
    return _category(next((kind for kind in KINDS if kind.google in own), None))


def google_types(category: str) -> list[str]:
    term = kind_of(category).google
    return list(dict.fromkeys((term, _google_parent(term))))


def google_filter(types: Iterable[str]) -> tuple[str, ...]:
    """The categories that a search for any of these types asks for."""
    tags: list[str] = []
    for term in filter(None, types):
        if term in _GOOGLE_EVERYTHING:
            return ()
        below = [kind.tag for kind in KINDS if term in (kind.google, _google_parent(kind.google))]
        tags += _GOOGLE_COLLECTIONS.get(term) or below or [from_google([term]) or f"google={term}"]
    return tuple(dict.fromkeys(tags))


def tag_for(word: str) -> str:
    """The category that a word such as `Coffee Shop` or `pizza_restaurant` names, if any."""
    term = "_".join(word.lower().replace("é", "e").split())
    by_value = (kind for kind in KINDS if kind.tag.rpartition("=")[2] == term)
    return from_google([term]) or _category(next(by_value, None)) or from_amap(word)
