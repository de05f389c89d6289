"""A small synthetic world with a case of everything that search has to tell apart."""

import shapely

from replaymap.core.records import Page, Place
from replaymap.geo.point import Box

HELSINKI = {"city": "Helsinki", "postcode": "00100", "country": "Suomi", "country_code": "fi"}
TURKU = {"city": "Turku", "country": "Suomi", "country_code": "fi"}
JAPAN = {"country": "日本", "country_code": "jp"}
BEIJING = {"city_district": "海淀区", "city": "北京市", "country_code": "cn"}


def shop(number, name, lat, lon, address=HELSINKI, category="amenity=cafe", **more):
    return Place("osm", f"N{number}", name, lat, lon, category, address=address, rank=30, **more)


def area(number, name, lat, lon, kind, rank, address, origin="osm", **more):
    own_id = f"N{number}" if origin == "osm" else str(number)
    address = {kind: name} | {part: text for part, text in address.items() if part != kind}
    return Place(
        origin, own_id, name, lat, lon, f"place={kind}", address=address, rank=rank, **more
    )


def outlined(number, name, geometry, category, rank, address, **more):
    west, south, east, north = geometry.bounds
    centre, extent = geometry.centroid, Box(south, west, north, east)
    more |= {"address": address, "rank": rank, "extent": extent, "geometry": geometry.wkb}
    return Place("osm", f"W{number}", name, centre.y, centre.x, category, **more)


def street(number, name, *lon_lats, address=HELSINKI, **more):
    line = shapely.LineString(lon_lats)
    return outlined(number, name, line, "highway=residential", 26, {"road": name} | address, **more)


def on(road, number=None, town=HELSINKI):
    return ({"house_number": number} if number else {}) | {"road": road} | town


PLACES = [
    area(1, "Helsinki", 60.17, 24.94, "city", 16, HELSINKI, names={"name:sv": "Helsingfors"}),
    area(
        658225,
        "Helsinki",
        60.1695,
        24.9354,
        "city",
        16,
        {"state": "Uusimaa", "country_code": "fi"},
        "geonames",
        importance=0.4,
    ),
    area(
        660013,
        "Finland",
        61,
        25,
        "country",
        4,
        {"country_code": "fi"},
        "geonames",
        extent=Box(60, 20, 70, 31),
    ),
    area(2, "Kluuvi", 60.171, 24.945, "suburb", 19, HELSINKI),
    area(24, "Kamppi", 60.169, 24.9385, "suburb", 19, HELSINKI),
    area(25, "Ullanlinna", 60.157, 24.95, "suburb", 19, HELSINKI),
    street(1, "Mikonkatu", (24.945, 60.168), (24.945, 60.172), names={"name:sv": "Mikaelsgatan"}),
    street(2, "Kaivokatu", (24.93, 60.1705), (24.944, 60.1705)),
    outlined(
        3,
        "Stockmann",
        shapely.box(24.941, 60.168, 24.943, 60.169),
        "shop=department_store",
        30,
        on("Mikonkatu", "52"),
        tags={"wikidata": "Q1"},
    ),
    shop(
        3,
        "Ateneum",
        60.1701,
        24.9441,
        on("Kaivokatu", "2"),
        "tourism=museum",
        names={"name:en": "Finnish National Gallery"},
    ),
    shop(4, "", 60.1712, 24.9453, on("Mikonkatu", "7 A"), "place=house"),
    shop(
        5,
        "Roof Bar",
        60.1689,
        24.9429,
        on("Mikonkatu", "52"),
        "amenity=bar",
        names={"addr:housename": "Stockmann"},
    ),
    shop(8, "Kiasma", 60.172, 24.9367, category="amenity=arts_centre"),
    shop(6, "Stockmann", 60.45, 22.26, TURKU, "shop=department_store"),
    shop(7, "Gone Bakery", 60.1702, 24.9442, closed=True),
    *(
        shop(100 + n, "Kahvila", 60.16 + n * 1e-4, 24.93, on("Rantatie", str(n + 1)))
        for n in range(130)
    ),
    Place(
        "google",
        "g1",
        "Kiasma",
        60.1721,
        24.9368,
        address_line="Mannerheiminaukio 2, 00100 Helsinki, Finland",
    ),
    Place("google", "g2", "Löyly", address_line="Hernesaarenranta 4, 00150 Helsinki, Finland"),
    area(10, "仙台市", 38.27, 140.87, "city", 16, {"province": "宮城県", "country_code": "jp"}),
    area(11, "仙台镇", 33.6, 113.4, "town", 18, {"state": "河南省", "country_code": "cn"}),
    area(12, "广州市", 23.13, 113.26, "city", 16, {"state": "广东省", "country_code": "cn"}),
    area(22, "苏州", 31.3, 120.6, "city", 16, {"country_code": "cn"}, importance=0.4),
    area(23, "宿州", 33.6, 117.0, "city", 16, {"country_code": "cn"}),
    outlined(50, "Vast Campus", shapely.box(10, 10, 10.1, 10.1), "amenity=college", 30, {}),
    street(51, "Campus Lane", (10.001, 10.001), (10.002, 10.001), address={}),
    shop(13, "清华大学", 40.0, 116.32, on("双清路", "30", BEIJING), "amenity=university"),
    shop(14, "北京邮电大学图书馆", 39.96, 116.35, {"country_code": "cn"}, "amenity=library"),
    street(
        42,
        "目黒銀座",
        (139.69, 35.64),
        (139.7, 35.64),
        address=JAPAN,
        names={"name:en": "Meguro Ginza"},
    ),
    shop(30, "まるや", 35.6401, 139.695, on("目黒銀座", town=JAPAN)),
    shop(31, "ドコモショップ", 35.641, 139.695, JAPAN, names={"name:ja_rm": "Dokomo Shoppu"}),
    shop(32, "渋谷区立社会教育館", 35.65, 139.7, JAPAN),
    shop(33, "代官山郵便局", 35.651, 139.7, {"city": "渋谷区"} | JAPAN),
    shop(34, "祐天寺幼稚舎", 35.652, 139.7, JAPAN),
    shop(35, "祐天寺", 35.653, 139.7, JAPAN, "railway=station"),
    area(15, "Île d’Oléron", 45.93, -1.3, "island", 17, {"country_code": "fr"}),
    area(16, "Köln", 50.94, 6.96, "city", 16, {"country_code": "de"}),
    *(
        street(20 + n, "Hüttenstrasse", (7, 51 + n), (7.1, 51 + n), address={"city": f"Ort {n}"})
        for n in range(12)
    ),
    street(40, "Huttenstrasse", (13.3, 52.5), (13.301, 52.5), address={"city": "Berlin"}),
    area(26, "Woodstock", 34.1, -84.5, "town", 18, {"state": "Georgia", "country_code": "us"}),
    area(27, "New York", 40.7, -74.0, "city", 16, {"state": "New York", "country_code": "us"}),
    shop(17, "Мой дом", 55.75, 37.61, {"country_code": "ru"}),
    shop(18, "East Kiosk", -16.8, 179.9999, {"country_code": "fj"}),
    shop(19, "West Kiosk", -16.8, -179.999, {"country_code": "fj"}),
    street(41, "Dateline Road", (179.99, -16.9), (180, -16.9), address={"country_code": "fj"}),
    shop(20, "Pole Kiosk", -89.9999, 90, {}),
    shop(21, "Null Kiosk", 0.0, 0.0, {}),
]


def page(title, text, host="en.wikipedia.org", origin="wikipedia"):
    return Page(origin, f"{host}/{title}", f"https://{host}/{title}", title, text)


PAGES = [
    page("Sauna", "A sauna is a hot room. Finland has three million saunas."),
    page("Sauna", "A sauna is a hot room.", origin="tavily"),
    page("Finland", "Finland is a country. Its people like coffee, and the sauna."),
    page("Löyly", "Löyly is a public sauna in Helsinki, Finland.", "travel.example.org"),
    page("颐和园", "颐和园是北京的皇家园林。", "zh.wikipedia.org"),
    page("和平", "和平是园丁的愿望，颐养天年。", "zh.wikipedia.org"),
]
