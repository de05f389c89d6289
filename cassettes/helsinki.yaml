interactions:
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.16839&lon=24.94888&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":101495,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":17341306,\"lat\":\"60.1681413\",\"lon\":\"24.9477956\",\"category\":\"building\",\"type\":\"yes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"building\",\"name\":\"Gr\xF6nqvistin
        talo\",\"display_name\":\"Gr\xF6nqvistin talo, 12, Fabianinkatu, Keskusta,
        Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"building\":\"Gr\xF6nqvistin
        talo\",\"house_number\":\"12\",\"road\":\"Fabianinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Gr\xF6nqvistin talo\"},\"boundingbox\":[\"60.1678849\",\"60.1684000\",\"24.9476170\",\"24.9493102\"]}"
    headers:
      content-length:
      - '724'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:36 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.16866&lon=24.94809&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":101509,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4718446517,\"lat\":\"60.1688457\",\"lon\":\"24.9479878\",\"category\":\"shop\",\"type\":\"yes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Jokinen\",\"display_name\":\"Jokinen,
        Aleksanterinkatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"Jokinen\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Jokinen\"},\"boundingbox\":[\"60.1687957\",\"60.1688957\",\"24.9479378\",\"24.9480378\"]}"
    headers:
      content-length:
      - '659'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:35 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.16903&lon=24.94768&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":101526,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":5299919971,\"lat\":\"60.1690469\",\"lon\":\"24.9476947\",\"category\":\"tourism\",\"type\":\"artwork\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"Kuluttajaperhe\",\"display_name\":\"Kuluttajaperhe,
        9, Aleksanterinkatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"tourism\":\"Kuluttajaperhe\",\"house_number\":\"9\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kuluttajaperhe\", \"name:en\": \"Consumer Family\", \"name:fi\": \"Kuluttajaperhe\",
        \"name:sv\": \"Konsumentfamiljen\"},\"boundingbox\":[\"60.1689969\",\"60.1690969\",\"24.9476447\",\"24.9477447\"]}"
    headers:
      content-length:
      - '813'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:35 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17047&lon=24.94014&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":101114,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":4247504,\"lat\":\"60.1704662\",\"lon\":\"24.9401400\",\"category\":\"highway\",\"type\":\"secondary\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"Asema-aukio\",\"display_name\":\"Asema-aukio,
        Keskusta, Kaisaniemi, Helsinki, 00101, Suomi\",\"address\":{\"road\":\"Asema-aukio\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00101\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Asema-aukio\", \"name:fi\": \"Asema-aukio\", \"name:sv\": \"Stationsplatsen\"},\"boundingbox\":[\"60.1704658\",\"60.1705070\",\"24.9396101\",\"24.9401928\"]}"
    headers:
      content-length:
      - '698'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:34 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17064&lon=24.94577&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":101617,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1376356010,\"lat\":\"60.1705921\",\"lon\":\"24.9456344\",\"category\":\"amenity\",\"type\":\"bank\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Helsingin
        OP\",\"display_name\":\"Helsingin OP, Kaisaniemenkatu, Keskusta, Kluuvi, Helsinki,
        00100, Suomi\",\"address\":{\"amenity\":\"Helsingin OP\",\"road\":\"Kaisaniemenkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Helsingin OP\"},\"boundingbox\":[\"60.1705421\",\"60.1706421\",\"24.9455844\",\"24.9456844\"]}"
    headers:
      content-length:
      - '687'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:36 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17114&lon=24.93761&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":101029,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":6305367298,\"lat\":\"60.1711412\",\"lon\":\"24.9377133\",\"category\":\"place\",\"type\":\"house\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"place\",\"name\":\"\",\"display_name\":\"1,
        Mannerheimin aukio, Keskusta, Kaisaniemi, Helsinki, 00101, Suomi\",\"address\":{\"house_number\":\"1\",\"road\":\"Mannerheimin
        aukio\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00101\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":null,\"boundingbox\":[\"60.1710912\",\"60.1711912\",\"24.9376633\",\"24.9377633\"]}"
    headers:
      content-length:
      - '649'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:35 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.1712&lon=24.94533&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":101624,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":135980458,\"lat\":\"60.1711737\",\"lon\":\"24.9455671\",\"category\":\"building\",\"type\":\"block\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"building\",\"name\":\"\",\"display_name\":\"2a,
        Kaisaniemenkatu, Keskusta, Kluuvi, Helsinki, 00014, Suomi\",\"address\":{\"house_number\":\"2a\",\"road\":\"Kaisaniemenkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00014\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":null,\"boundingbox\":[\"60.1709069\",\"60.1714571\",\"24.9453935\",\"24.9461515\"]}"
    headers:
      content-length:
      - '641'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:34 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.1712&lon=24.94984&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":101753,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1012323473,\"lat\":\"60.1710857\",\"lon\":\"24.9498163\",\"category\":\"amenity\",\"type\":\"bench\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"\",\"display_name\":\"Kirkkokatu,
        Keskusta, Kluuvi, Helsinki, 00170, Suomi\",\"address\":{\"road\":\"Kirkkokatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00170\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":null,\"boundingbox\":[\"60.1710357\",\"60.1711357\",\"24.9497663\",\"24.9498663\"]}"
    headers:
      content-length:
      - '607'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:36 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17165&lon=24.94248&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":101210,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":317572701,\"lat\":\"60.1715774\",\"lon\":\"24.9425649\",\"category\":\"amenity\",\"type\":\"taxi\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"14\",\"display_name\":\"14,
        Rautatientori, Keskusta, Kaisaniemi, Helsinki, 00101, Suomi\",\"address\":{\"amenity\":\"14\",\"road\":\"Rautatientori\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00101\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"ref\":
        \"14\"},\"boundingbox\":[\"60.1715274\",\"60.1716274\",\"24.9425149\",\"24.9426149\"]}"
    headers:
      content-length:
      - '649'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:34 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17213&lon=24.93622&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":103464,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":8042215,\"lat\":\"60.1720401\",\"lon\":\"24.9367421\",\"category\":\"tourism\",\"type\":\"museum\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"Kiasma\",\"display_name\":\"Kiasma,
        2, Mannerheimin aukio, Keskusta, Kaisaniemi, Helsinki, 00100, Suomi\",\"address\":{\"tourism\":\"Kiasma\",\"house_number\":\"2\",\"road\":\"Mannerheimin
        aukio\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kiasma\", \"name:en\": \"Museum of Modern Art Kiasma\", \"name:fi\": \"Kiasma\",
        \"name:sv\": \"Kiasma\"},\"boundingbox\":[\"60.1715031\",\"60.1725858\",\"24.9360613\",\"24.9371009\"]}"
    headers:
      content-length:
      - '781'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:36 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17304&lon=24.94001&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":103351,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":262601390,\"lat\":\"60.1736788\",\"lon\":\"24.9392716\",\"category\":\"building\",\"type\":\"office\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"building\",\"name\":\"KPMG\",\"display_name\":\"KPMG,
        3, T\xF6\xF6l\xF6nlahdenkatu, Keskusta, Kaisaniemi, Helsinki, 00100, Suomi\",\"address\":{\"building\":\"KPMG\",\"house_number\":\"3\",\"road\":\"T\xF6\xF6l\xF6nlahdenkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"KPMG\"},\"boundingbox\":[\"60.1730150\",\"60.1744076\",\"24.9388396\",\"24.9394490\"]}"
    headers:
      content-length:
      - '696'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:35 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17436&lon=24.94238&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":103194,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":127807464,\"lat\":\"60.1744981\",\"lon\":\"24.9425868\",\"category\":\"highway\",\"type\":\"unclassified\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"Kaisaniemen
        puistokuja\",\"display_name\":\"Kaisaniemen puistokuja, Kaisaniemi, Helsinki,
        00101, Suomi\",\"address\":{\"road\":\"Kaisaniemen puistokuja\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00101\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kaisaniemen puistokuja\", \"name:fi\": \"Kaisaniemen puistokuja\", \"name:sv\":
        \"Kajsaniemiall\xE9n\"},\"boundingbox\":[\"60.1742185\",\"60.1749849\",\"24.9423876\",\"24.9428920\"]}"
    headers:
      content-length:
      - '722'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:36 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17519&lon=24.94085&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":103191,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":37777861,\"lat\":\"60.1753980\",\"lon\":\"24.9422266\",\"category\":\"amenity\",\"type\":\"parking\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"\",\"display_name\":\"Kaisaniemen
        puistokuja, Kaisaniemi, Helsinki, 00101, Suomi\",\"address\":{\"road\":\"Kaisaniemen
        puistokuja\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00101\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":null,\"boundingbox\":[\"60.1749844\",\"60.1755793\",\"24.9421036\",\"24.9423876\"]}"
    headers:
      content-length:
      - '601'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:34 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17553&lon=24.95043&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":102830,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":22512956,\"lat\":\"60.1755211\",\"lon\":\"24.9504303\",\"category\":\"highway\",\"type\":\"unclassified\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"Siltavuorenpenger\",\"display_name\":\"Siltavuorenpenger,
        Siltasaari, Helsinki, 00530, Suomi\",\"address\":{\"road\":\"Siltavuorenpenger\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Siltavuorenpenger\", \"name:fi\": \"Siltavuorenpenger\", \"name:sv\": \"Brobergsterrassen\"},\"boundingbox\":[\"60.1755182\",\"60.1755234\",\"24.9503271\",\"24.9505255\"]}"
    headers:
      content-length:
      - '697'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:35 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17572&lon=24.94669&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":102712,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":45096117,\"lat\":\"60.1759179\",\"lon\":\"24.9465517\",\"category\":\"building\",\"type\":\"yes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"building\",\"name\":\"\",\"display_name\":\"44,
        Kaisaniemenranta, Kaisaniemi, Helsinki, 00530, Suomi\",\"address\":{\"house_number\":\"44\",\"road\":\"Kaisaniemenranta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":null,\"boundingbox\":[\"60.1758578\",\"60.1759779\",\"24.9463579\",\"24.9467454\"]}"
    headers:
      content-length:
      - '611'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:36 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17598&lon=24.94813&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":102717,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":43513700,\"lat\":\"60.1758886\",\"lon\":\"24.9481224\",\"category\":\"highway\",\"type\":\"unclassified\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"Kaisaniemenranta\",\"display_name\":\"Kaisaniemenranta,
        Siltasaari, Helsinki, 00530, Suomi\",\"address\":{\"road\":\"Kaisaniemenranta\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kaisaniemenranta\", \"name:fi\": \"Kaisaniemenranta\", \"name:sv\": \"Kajsaniemistranden\"},\"boundingbox\":[\"60.1758082\",\"60.1758996\",\"24.9479899\",\"24.9490534\"]}"
    headers:
      content-length:
      - '693'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:34 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17668&lon=24.94694&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":102703,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":68447505,\"lat\":\"60.1772924\",\"lon\":\"24.9470859\",\"category\":\"man_made\",\"type\":\"pier\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"man_made\",\"name\":\"\",\"display_name\":\"Pitk\xE4nsillanranta,
        Siltasaari, Helsinki, 00530, Suomi\",\"address\":{\"road\":\"Pitk\xE4nsillanranta\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":null,\"boundingbox\":[\"60.1770147\",\"60.1775645\",\"24.9455885\",\"24.9486008\"]}"
    headers:
      content-length:
      - '592'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:35 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17681&lon=24.94407&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":103395,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":374102058,\"lat\":\"60.1763716\",\"lon\":\"24.9439917\",\"category\":\"highway\",\"type\":\"unclassified\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"Kaisaniemenranta\",\"display_name\":\"Kaisaniemenranta,
        Kaisaniemi, Helsinki, 00530, Suomi\",\"address\":{\"road\":\"Kaisaniemenranta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kaisaniemenranta\", \"name:fi\": \"Kaisaniemenranta\", \"name:sv\": \"Kajsaniemistranden\"},\"boundingbox\":[\"60.1763460\",\"60.1767520\",\"24.9429375\",\"24.9441579\"]}"
    headers:
      content-length:
      - '694'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:34 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17683&lon=24.95172&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":102782,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":82184837,\"lat\":\"60.1768574\",\"lon\":\"24.9517116\",\"category\":\"highway\",\"type\":\"pedestrian\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"\",\"display_name\":\"Hakaniemi,
        Helsinki, 00530, Suomi\",\"address\":{\"suburb\":\"Hakaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":null,\"boundingbox\":[\"60.1766473\",\"60.1782007\",\"24.9507523\",\"24.9533548\"]}"
    headers:
      content-length:
      - '541'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:35 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/reverse?lat=60.17687&lon=24.95147&zoom=18&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "{\"place_id\":102782,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":82184837,\"lat\":\"60.1768267\",\"lon\":\"24.9514826\",\"category\":\"highway\",\"type\":\"pedestrian\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"\",\"display_name\":\"Hakaniemi,
        Helsinki, 00530, Suomi\",\"address\":{\"suburb\":\"Hakaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":null,\"boundingbox\":[\"60.1766473\",\"60.1782007\",\"24.9507523\",\"24.9533548\"]}"
    headers:
      content-length:
      - '541'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:36 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=1Store+WTC&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101349,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1985594935,\"lat\":\"60.1689411\",\"lon\":\"24.9432628\",\"category\":\"shop\",\"type\":\"computer\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"1Store
        WTC\",\"display_name\":\"1Store WTC, 17, Aleksanterinkatu, Keskusta, Kluuvi,
        Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"1Store WTC\",\"house_number\":\"17\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"1Store WTC\"},\"boundingbox\":[\"60.1688911\",\"60.1689911\",\"24.9432128\",\"24.9433128\"]}]"
    headers:
      content-length:
      - '702'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Annankatu&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100053,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":21081120,\"lat\":\"60.1655465\",\"lon\":\"24.9387667\",\"category\":\"highway\",\"type\":\"residential\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"Annankatu\",\"display_name\":\"Annankatu,
        Keskusta, Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Annankatu\", \"name:fi\": \"Annankatu\", \"name:sv\": \"Annegatan\"},\"boundingbox\":[\"60.1650799\",\"60.1660127\",\"24.9381120\",\"24.9394210\"]}]"
    headers:
      content-length:
      - '697'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Argentiinan+l%C3%A4hetyst%C3%B6&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100068,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":348210809,\"lat\":\"60.1650627\",\"lon\":\"24.9386945\",\"category\":\"amenity\",\"type\":\"embassy\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Argentiinan
        l\xE4hetyst\xF6\",\"display_name\":\"Argentiinan l\xE4hetyst\xF6, 5, Bulevardi,
        Keskusta, Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"amenity\":\"Argentiinan
        l\xE4hetyst\xF6\",\"house_number\":\"5\",\"road\":\"Bulevardi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Argentiinan l\xE4hetyst\xF6\"},\"boundingbox\":[\"60.1650127\",\"60.1651127\",\"24.9386445\",\"24.9387445\"]}]"
    headers:
      content-length:
      - '763'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Ateneum&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101279,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":8033120,\"lat\":\"60.1700175\",\"lon\":\"24.9440678\",\"category\":\"tourism\",\"type\":\"museum\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"Ateneum\",\"display_name\":\"Ateneum,
        2, Kaivokatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"tourism\":\"Ateneum\",\"house_number\":\"2\",\"road\":\"Kaivokatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Ateneum\", \"name:ru\": \"\u041C\u0443\u0437\u0435\u0439 \u0410\u0442\u0435\u043D\u0435\u0443\u043C\"},\"boundingbox\":[\"60.1697744\",\"60.1702705\",\"24.9433519\",\"24.9447837\"]},{\"place_id\":101318,\"licence\":\"Data
        \xA9 OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":8035183,\"lat\":\"60.1697453\",\"lon\":\"24.9442165\",\"category\":\"highway\",\"type\":\"footway\",\"place_rank\":27,\"importance\":0.04000999999999999,\"addresstype\":\"road\",\"name\":\"Ateneuminkuja\",\"display_name\":\"Ateneuminkuja,
        Keskusta, Kluuvi, Helsinki, 00014, Suomi\",\"address\":{\"road\":\"Ateneuminkuja\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00014\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Ateneuminkuja\", \"name:fi\": \"Ateneuminkuja\", \"name:sv\": \"Ateneumgr\xE4nden\"},\"boundingbox\":[\"60.1697282\",\"60.1697721\",\"24.9430076\",\"24.9454258\"]}]"
    headers:
      content-length:
      - '1417'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Bar+Loose&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103744,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1785364202,\"lat\":\"60.1666872\",\"lon\":\"24.9374004\",\"category\":\"amenity\",\"type\":\"pub\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Bar
        Loose\",\"display_name\":\"Bar Loose, 21, Annankatu, Keskusta, Kaartinkaupunki,
        Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Bar Loose\",\"house_number\":\"21\",\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Bar Loose\"},\"boundingbox\":[\"60.1666372\",\"60.1667372\",\"24.9373504\",\"24.9374504\"]}]"
    headers:
      content-length:
      - '706'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Belge&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101527,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1380974070,\"lat\":\"60.1693610\",\"lon\":\"24.9476437\",\"category\":\"amenity\",\"type\":\"restaurant\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Belge\",\"display_name\":\"Belge,
        5, Kluuvikatu, Keskusta, Kluuvi, Helsinki, 00014, Suomi\",\"address\":{\"amenity\":\"Belge\",\"house_number\":\"5\",\"road\":\"Kluuvikatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00014\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Belge\"},\"boundingbox\":[\"60.1693110\",\"60.1694110\",\"24.9475937\",\"24.9476937\"]}]"
    headers:
      content-length:
      - '679'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Boss&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101480,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4727972448,\"lat\":\"60.1688093\",\"lon\":\"24.9461723\",\"category\":\"shop\",\"type\":\"clothes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Boss\",\"display_name\":\"Boss,
        3, Mikonkatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"Boss\",\"house_number\":\"3\",\"road\":\"Mikonkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Boss\"},\"boundingbox\":[\"60.1687593\",\"60.1688593\",\"24.9461223\",\"24.9462223\"]}]"
    headers:
      content-length:
      - '661'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Cafe+Ekberg&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100029,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":151006533,\"lat\":\"60.1647366\",\"lon\":\"24.9377736\",\"category\":\"amenity\",\"type\":\"cafe\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Cafe
        Ekberg\",\"display_name\":\"Cafe Ekberg, 9, Bulevardi, Keskusta, Kaartinkaupunki,
        Helsinki, 00120, Suomi\",\"address\":{\"amenity\":\"Cafe Ekberg\",\"house_number\":\"9\",\"road\":\"Bulevardi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Cafe Ekberg\"},\"boundingbox\":[\"60.1646866\",\"60.1647866\",\"24.9377236\",\"24.9378236\"]}]"
    headers:
      content-length:
      - '712'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Cafe+Java&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100979,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":60068035,\"lat\":\"60.1699670\",\"lon\":\"24.9375180\",\"category\":\"amenity\",\"type\":\"cafe\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Cafe
        Java\",\"display_name\":\"Cafe Java, Lasipalatsinaukio, Keskusta, Kaisaniemi,
        Helsinki, 00099, Suomi\",\"address\":{\"amenity\":\"Cafe Java\",\"road\":\"Lasipalatsinaukio\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00099\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Cafe Java\"},\"boundingbox\":[\"60.1699170\",\"60.1700170\",\"24.9374680\",\"24.9375680\"]}]"
    headers:
      content-length:
      - '687'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Cafe+Kuppi+%26+Muffini&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103762,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":2548994901,\"lat\":\"60.1667162\",\"lon\":\"24.9358647\",\"category\":\"amenity\",\"type\":\"cafe\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Cafe
        Kuppi & Muffini\",\"display_name\":\"Cafe Kuppi & Muffini, Kalevankatu, Keskusta,
        Kaartinkaupunki, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Cafe
        Kuppi & Muffini\",\"road\":\"Kalevankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Cafe Kuppi & Muffini\"},\"boundingbox\":[\"60.1666662\",\"60.1667662\",\"24.9358147\",\"24.9359147\"]}]"
    headers:
      content-length:
      - '731'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Ciao%21&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101875,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1621418275,\"lat\":\"60.1688240\",\"lon\":\"24.9512035\",\"category\":\"amenity\",\"type\":\"cafe\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Ciao!\",\"display_name\":\"Ciao!,
        28, Aleksanterinkatu, Kluuvi, Helsinki, 00170, Suomi\",\"address\":{\"amenity\":\"Ciao!\",\"house_number\":\"28\",\"road\":\"Aleksanterinkatu\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00170\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Ciao!\"},\"boundingbox\":[\"60.1687740\",\"60.1688740\",\"24.9511535\",\"24.9512535\"]}]"
    headers:
      content-length:
      - '650'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Cycle+center&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101532,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":6387290921,\"lat\":\"60.1691654\",\"lon\":\"24.9483604\",\"category\":\"shop\",\"type\":\"bicycle\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Cycle
        center\",\"display_name\":\"Cycle center, 9, Aleksanterinkatu, Keskusta, Kluuvi,
        Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"Cycle center\",\"house_number\":\"9\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Cycle center\"},\"boundingbox\":[\"60.1691154\",\"60.1692154\",\"24.9483104\",\"24.9484104\"]}]"
    headers:
      content-length:
      - '707'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Delly&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103855,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4716514963,\"lat\":\"60.1643098\",\"lon\":\"24.9374045\",\"category\":\"shop\",\"type\":\"clothes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Delly\",\"display_name\":\"Delly,
        22, Bulevardi, Keskusta, Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"shop\":\"Delly\",\"house_number\":\"22\",\"road\":\"Bulevardi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Delly\"},\"boundingbox\":[\"60.1642598\",\"60.1643598\",\"24.9373545\",\"24.9374545\"]}]"
    headers:
      content-length:
      - '685'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=EQT+Partners&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102166,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4516852536,\"lat\":\"60.1668500\",\"lon\":\"24.9454811\",\"category\":\"office\",\"type\":\"company\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"EQT
        Partners\",\"display_name\":\"EQT Partners, 22, Etel\xE4esplanadi, Keskusta,
        Kaartinkaupunki, Helsinki, 00130, Suomi\",\"address\":{\"office\":\"EQT Partners\",\"house_number\":\"22\",\"road\":\"Etel\xE4esplanadi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00130\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"EQT Partners\"},\"boundingbox\":[\"60.1668000\",\"60.1669000\",\"24.9454311\",\"24.9455311\"]}]"
    headers:
      content-length:
      - '731'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=El+Greco&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100300,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4691897404,\"lat\":\"60.1658716\",\"lon\":\"24.9451217\",\"category\":\"amenity\",\"type\":\"restaurant\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"El
        Greco\",\"display_name\":\"El Greco, 3-5, Ludviginkatu, Keskusta, Kaartinkaupunki,
        Helsinki, 00130, Suomi\",\"address\":{\"amenity\":\"El Greco\",\"house_number\":\"3-5\",\"road\":\"Ludviginkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00130\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"El Greco\"},\"boundingbox\":[\"60.1658216\",\"60.1659216\",\"24.9450717\",\"24.9451717\"]}]"
    headers:
      content-length:
      - '717'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Fazer+8th+Floor&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101383,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":2270234281,\"lat\":\"60.1684514\",\"lon\":\"24.9422713\",\"category\":\"amenity\",\"type\":\"food_court\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Fazer
        8th Floor\",\"display_name\":\"Fazer 8th Floor, 52, Aleksanterinkatu, Keskusta,
        Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Fazer 8th Floor\",\"house_number\":\"52\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Fazer 8th Floor\", \"addr:housename\": \"Stockmann\"},\"boundingbox\":[\"60.1684014\",\"60.1685014\",\"24.9422213\",\"24.9423213\"]}]"
    headers:
      content-length:
      - '764'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Fazerin+kukko&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101515,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":5301145726,\"lat\":\"60.1684885\",\"lon\":\"24.9475125\",\"category\":\"tourism\",\"type\":\"artwork\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"Fazerin
        kukko\",\"display_name\":\"Fazerin kukko, Kluuvikatu, Keskusta, Kluuvi, Helsinki,
        00014, Suomi\",\"address\":{\"tourism\":\"Fazerin kukko\",\"road\":\"Kluuvikatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00014\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Fazerin kukko\", \"name:en\": \"The Fazer Rooster\", \"name:fi\": \"Fazerin
        kukko\", \"name:sv\": \"Fazers tupp\"},\"boundingbox\":[\"60.1684385\",\"60.1685385\",\"24.9474625\",\"24.9475625\"]}]"
    headers:
      content-length:
      - '772'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Filippa+K&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101473,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4727972446,\"lat\":\"60.1687939\",\"lon\":\"24.9457345\",\"category\":\"shop\",\"type\":\"clothes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Filippa
        K\",\"display_name\":\"Filippa K, 3, Mikonkatu, Keskusta, Kluuvi, Helsinki,
        00100, Suomi\",\"address\":{\"shop\":\"Filippa K\",\"house_number\":\"3\",\"road\":\"Mikonkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Filippa K\"},\"boundingbox\":[\"60.1687439\",\"60.1688439\",\"24.9456845\",\"24.9457845\"]}]"
    headers:
      content-length:
      - '681'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Finlandia+Caviar&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101922,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4573796091,\"lat\":\"60.1671395\",\"lon\":\"24.9521570\",\"category\":\"amenity\",\"type\":\"restaurant\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Finlandia
        Caviar\",\"display_name\":\"Finlandia Caviar, 20, Etel\xE4ranta, Kaartinkaupunki,
        Helsinki, 00130, Suomi\",\"address\":{\"amenity\":\"Finlandia Caviar\",\"house_number\":\"20\",\"road\":\"Etel\xE4ranta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00130\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Finlandia Caviar\", \"name:en\": \"Finlandia Caviar\"},\"boundingbox\":[\"60.1670895\",\"60.1671895\",\"24.9521070\",\"24.9522070\"]}]"
    headers:
      content-length:
      - '739'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Friends+%26+Brgrs+Helsinki&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101296,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1369465671,\"lat\":\"60.1696078\",\"lon\":\"24.9451921\",\"category\":\"amenity\",\"type\":\"fast_food\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Friends
        & Brgrs Helsinki\",\"display_name\":\"Friends & Brgrs Helsinki, 8, Mikonkatu,
        Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Friends
        & Brgrs Helsinki\",\"house_number\":\"8\",\"road\":\"Mikonkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Friends & Brgrs Helsinki\", \"name:fi\": \"Friend & Brgrs\"},\"boundingbox\":[\"60.1695578\",\"60.1696578\",\"24.9451421\",\"24.9452421\"]}]"
    headers:
      content-length:
      - '781'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Gigantti&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100918,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":3258885124,\"lat\":\"60.1692602\",\"lon\":\"24.9382257\",\"category\":\"shop\",\"type\":\"electronics\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Gigantti\",\"display_name\":\"Gigantti,
        20 B, Mannerheimintie, Keskusta, Kaisaniemi, Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"Gigantti\",\"house_number\":\"20
        B\",\"road\":\"Mannerheimintie\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Gigantti\", \"addr:housename\": \"Forum\"},\"boundingbox\":[\"60.1692102\",\"60.1693102\",\"24.9381757\",\"24.9382757\"]}]"
    headers:
      content-length:
      - '734'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Grillikioski&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100791,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":464729826,\"lat\":\"60.1681332\",\"lon\":\"24.9407253\",\"category\":\"amenity\",\"type\":\"fast_food\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Grillikioski\",\"display_name\":\"Grillikioski,
        Mannerheimintie, Keskusta, Kaartinkaupunki, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Grillikioski\",\"road\":\"Mannerheimintie\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Grillikioski\"},\"boundingbox\":[\"60.1680832\",\"60.1681832\",\"24.9406753\",\"24.9407753\"]}]"
    headers:
      content-length:
      - '711'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Hammasl%C3%A4%C3%A4k%C3%A4ri+Pentti+Calonius&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100069,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4858188394,\"lat\":\"60.1651040\",\"lon\":\"24.9387392\",\"category\":\"amenity\",\"type\":\"dentist\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Hammasl\xE4\xE4k\xE4ri
        Pentti Calonius\",\"display_name\":\"Hammasl\xE4\xE4k\xE4ri Pentti Calonius,
        5, Bulevardi, Keskusta, Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"amenity\":\"Hammasl\xE4\xE4k\xE4ri
        Pentti Calonius\",\"house_number\":\"5\",\"road\":\"Bulevardi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Hammasl\xE4\xE4k\xE4ri Pentti Calonius\"},\"boundingbox\":[\"60.1650540\",\"60.1651540\",\"24.9386892\",\"24.9387892\"]}]"
    headers:
      content-length:
      - '800'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Happy%21&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103787,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4866097641,\"lat\":\"60.1651014\",\"lon\":\"24.9361910\",\"category\":\"shop\",\"type\":\"clothes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Happy!\",\"display_name\":\"Happy!,
        41, Fredrikinkatu, Keskusta, Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"shop\":\"Happy!\",\"house_number\":\"41\",\"road\":\"Fredrikinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Happy!\"},\"boundingbox\":[\"60.1650514\",\"60.1651514\",\"24.9361410\",\"24.9362410\"]}]"
    headers:
      content-length:
      - '697'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Havis+Amanda&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101912,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1376320186,\"lat\":\"60.1675863\",\"lon\":\"24.9513987\",\"category\":\"tourism\",\"type\":\"artwork\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"Havis
        Amanda\",\"display_name\":\"Havis Amanda, Pohjoisesplanadi, Kaartinkaupunki,
        Helsinki, 00131, Suomi\",\"address\":{\"tourism\":\"Havis Amanda\",\"road\":\"Pohjoisesplanadi\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00131\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Havis Amanda\", \"name:ru\": \"\u0424\u043E\u043D\u0442\u0430\u043D \u0425\u0430\u0432\u0438\u0441
        \u0410\u043C\u0430\u043D\u0434\u0430\"},\"boundingbox\":[\"60.1675363\",\"60.1676363\",\"24.9513487\",\"24.9514487\"]}]"
    headers:
      content-length:
      - '726'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Hellming+%26+Co&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103851,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4858188412,\"lat\":\"60.1646050\",\"lon\":\"24.9373154\",\"category\":\"shop\",\"type\":\"art\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Hellming
        & Co\",\"display_name\":\"Hellming & Co, 9, Bulevardi, Keskusta, Kaartinkaupunki,
        Helsinki, 00120, Suomi\",\"address\":{\"shop\":\"Hellming & Co\",\"house_number\":\"9\",\"road\":\"Bulevardi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Hellming & Co\"},\"boundingbox\":[\"60.1645550\",\"60.1646550\",\"24.9372654\",\"24.9373654\"]}]"
    headers:
      content-length:
      - '711'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Hilton+Helsinki+Strand&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102775,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":55211772,\"lat\":\"60.1771570\",\"lon\":\"24.9515812\",\"category\":\"tourism\",\"type\":\"hotel\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"Hilton
        Helsinki Strand\",\"display_name\":\"Hilton Helsinki Strand, 4, John Stenbergin
        ranta, Siltasaari, Helsinki, 00530, Suomi\",\"address\":{\"tourism\":\"Hilton
        Helsinki Strand\",\"house_number\":\"4\",\"road\":\"John Stenbergin ranta\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Hilton Helsinki Strand\"},\"boundingbox\":[\"60.1771070\",\"60.1772070\",\"24.9515312\",\"24.9516312\"]}]"
    headers:
      content-length:
      - '733'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Hypnoosi-+ja+luontaisterapeuttia+Anneli+Rusanen&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103629,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":5011343474,\"lat\":\"60.1682625\",\"lon\":\"24.9352490\",\"category\":\"office\",\"type\":\"company\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"Hypnoosi-
        ja luontaisterapeuttia Anneli Rusanen\",\"display_name\":\"Hypnoosi- ja luontaisterapeuttia
        Anneli Rusanen, 31-33, Annankatu, Keskusta, Kaartinkaupunki, Helsinki, 00100,
        Suomi\",\"address\":{\"office\":\"Hypnoosi- ja luontaisterapeuttia Anneli
        Rusanen\",\"house_number\":\"31-33\",\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Hypnoosi- ja luontaisterapeuttia Anneli Rusanen\"},\"boundingbox\":[\"60.1682125\",\"60.1683125\",\"24.9351990\",\"24.9352990\"]}]"
    headers:
      content-length:
      - '865'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:34 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=H%C3%A4stens&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100541,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4749101647,\"lat\":\"60.1672769\",\"lon\":\"24.9417600\",\"category\":\"shop\",\"type\":\"bed\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"H\xE4stens\",\"display_name\":\"H\xE4stens,
        Mannerheimintie, Keskusta, Kaartinkaupunki, Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"H\xE4stens\",\"road\":\"Mannerheimintie\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"H\xE4stens\"},\"boundingbox\":[\"60.1672269\",\"60.1673269\",\"24.9417100\",\"24.9418100\"]}]"
    headers:
      content-length:
      - '681'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Isabella+Cafe&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101079,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4220218148,\"lat\":\"60.1718483\",\"lon\":\"24.9406920\",\"category\":\"amenity\",\"type\":\"cafe\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Isabella
        Cafe\",\"display_name\":\"Isabella Cafe, 3, Rautatieaseman Kauppakuja, Keskusta,
        Kaisaniemi, Helsinki, 00101, Suomi\",\"address\":{\"amenity\":\"Isabella Cafe\",\"house_number\":\"3\",\"road\":\"Rautatieaseman
        Kauppakuja\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00101\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Isabella Cafe\"},\"boundingbox\":[\"60.1717983\",\"60.1718983\",\"24.9406420\",\"24.9407420\"]}]"
    headers:
      content-length:
      - '743'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Italo&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100927,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":6139262265,\"lat\":\"60.1689704\",\"lon\":\"24.9383353\",\"category\":\"amenity\",\"type\":\"restaurant\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Italo\",\"display_name\":\"Italo,
        20, Mannerheimintie, Keskusta, Kaisaniemi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Italo\",\"house_number\":\"20\",\"road\":\"Mannerheimintie\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Italo\", \"addr:housename\": \"Forum\"},\"boundingbox\":[\"60.1689204\",\"60.1690204\",\"24.9382853\",\"24.9383853\"]}]"
    headers:
      content-length:
      - '726'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=It%C3%A4+ja+L%C3%A4nsi+%2F+J.+K.+Paasikiven+muistomerkki&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103493,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":302566824,\"lat\":\"60.1708847\",\"lon\":\"24.9358500\",\"category\":\"historic\",\"type\":\"memorial\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"historic\",\"name\":\"It\xE4
        ja L\xE4nsi / J. K. Paasikiven muistomerkki\",\"display_name\":\"It\xE4 ja
        L\xE4nsi / J. K. Paasikiven muistomerkki, Paasikivenaukio, Keskusta, Kaisaniemi,
        Helsinki, 00099, Suomi\",\"address\":{\"historic\":\"It\xE4 ja L\xE4nsi /
        J. K. Paasikiven muistomerkki\",\"road\":\"Paasikivenaukio\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00099\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"It\xE4 ja L\xE4nsi / J. K. Paasikiven muistomerkki\", \"name:en\": \"East
        and West / Monument of J. K. Paasikivi\", \"name:fi\": \"It\xE4 ja L\xE4nsi
        / J. K. Paasikiven muistomerkki\", \"name:sv\": \"\xD6st och v\xE4st / J.
        K. Paasikivis minnesm\xE4rke\"},\"boundingbox\":[\"60.1708347\",\"60.1709347\",\"24.9358000\",\"24.9359000\"]}]"
    headers:
      content-length:
      - '1019'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Juttutupa&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102613,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":60072323,\"lat\":\"60.1789120\",\"lon\":\"24.9472739\",\"category\":\"amenity\",\"type\":\"pub\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Juttutupa\",\"display_name\":\"Juttutupa,
        6, S\xE4\xE4st\xF6pankinranta, Siltasaari, Helsinki, 00530, Suomi\",\"address\":{\"amenity\":\"Juttutupa\",\"house_number\":\"6\",\"road\":\"S\xE4\xE4st\xF6pankinranta\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Juttutupa\"},\"boundingbox\":[\"60.1788620\",\"60.1789620\",\"24.9472239\",\"24.9473239\"]}]"
    headers:
      content-length:
      - '677'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Kaisaniemenranta&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102710,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":123177417,\"lat\":\"60.1761012\",\"lon\":\"24.9461823\",\"category\":\"highway\",\"type\":\"unclassified\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"Kaisaniemenranta\",\"display_name\":\"Kaisaniemenranta,
        Kaisaniemi, Helsinki, 00530, Suomi\",\"address\":{\"road\":\"Kaisaniemenranta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kaisaniemenranta\", \"name:fi\": \"Kaisaniemenranta\", \"name:sv\": \"Kajsaniemistranden\"},\"boundingbox\":[\"60.1759799\",\"60.1762317\",\"24.9451351\",\"24.9472305\"]},{\"place_id\":102717,\"licence\":\"Data
        \xA9 OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":43513700,\"lat\":\"60.1758546\",\"lon\":\"24.9485217\",\"category\":\"highway\",\"type\":\"unclassified\",\"place_rank\":26,\"importance\":0.0533433333333333,\"addresstype\":\"road\",\"name\":\"Kaisaniemenranta\",\"display_name\":\"Kaisaniemenranta,
        Siltasaari, Helsinki, 00530, Suomi\",\"address\":{\"road\":\"Kaisaniemenranta\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kaisaniemenranta\", \"name:fi\": \"Kaisaniemenranta\", \"name:sv\": \"Kajsaniemistranden\"},\"boundingbox\":[\"60.1758082\",\"60.1758996\",\"24.9479899\",\"24.9490534\"]}]"
    headers:
      content-length:
      - '1390'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Kaivotalo&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101131,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":23648033,\"lat\":\"60.1699444\",\"lon\":\"24.9405607\",\"category\":\"building\",\"type\":\"retail\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"building\",\"name\":\"Kaivotalo\",\"display_name\":\"Kaivotalo,
        10, Kaivokatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"building\":\"Kaivotalo\",\"house_number\":\"10\",\"road\":\"Kaivokatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kaivotalo\"},\"boundingbox\":[\"60.1697014\",\"60.1702004\",\"24.9401322\",\"24.9409865\"]},{\"place_id\":101134,\"licence\":\"Data
        \xA9 OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4650848576,\"lat\":\"60.1700216\",\"lon\":\"24.9408490\",\"category\":\"shop\",\"type\":\"doityourself\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Clas
        Ohlson\",\"display_name\":\"Clas Ohlson, 10, Kaivokatu, Keskusta, Kluuvi,
        Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"Clas Ohlson\",\"house_number\":\"10\",\"road\":\"Kaivokatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Clas Ohlson\", \"addr:housename\": \"Kaivotalo\"},\"boundingbox\":[\"60.1699716\",\"60.1700716\",\"24.9407990\",\"24.9408990\"]}]"
    headers:
      content-length:
      - '1417'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Kansallisarkisto&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102903,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"relation\",\"osm_id\":6066,\"lat\":\"60.1721383\",\"lon\":\"24.9529213\",\"category\":\"building\",\"type\":\"yes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"building\",\"name\":\"Kansallisarkisto\",\"display_name\":\"Kansallisarkisto,
        Rauhankatu, Kluuvi, Helsinki, 00170, Suomi\",\"address\":{\"building\":\"Kansallisarkisto\",\"road\":\"Rauhankatu\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00170\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kansallisarkisto\", \"name:en\": \"National Archives of Finland\", \"name:fi\":
        \"Kansallisarkisto\", \"name:sv\": \"Riksarkivet\"},\"boundingbox\":[\"60.1715948\",\"60.1726217\",\"24.9520335\",\"24.9531710\"]},{\"place_id\":102501,\"licence\":\"Data
        \xA9 OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":314032263,\"lat\":\"60.1720901\",\"lon\":\"24.9533843\",\"category\":\"railway\",\"type\":\"tram_stop\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"railway\",\"name\":\"Kansallisarkisto\",\"display_name\":\"Kansallisarkisto,
        Snellmaninkatu, Kluuvi, Helsinki, 00170, Suomi\",\"address\":{\"railway\":\"Kansallisarkisto\",\"road\":\"Snellmaninkatu\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00170\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"ref\":
        \"0453\", \"name\": \"Kansallisarkisto\", \"name:sv\": \"Estn\xE4sgatan\"},\"boundingbox\":[\"60.1720401\",\"60.1721401\",\"24.9533343\",\"24.9534343\"]}]"
    headers:
      content-length:
      - '1469'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Katja+%26+Sonja+Huopainen&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100186,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":5011281375,\"lat\":\"60.1642510\",\"lon\":\"24.9407858\",\"category\":\"shop\",\"type\":\"yes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Katja
        & Sonja Huopainen\",\"display_name\":\"Katja & Sonja Huopainen, 11, Annankatu,
        Keskusta, Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"shop\":\"Katja
        & Sonja Huopainen\",\"house_number\":\"11\",\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Katja & Sonja Huopainen\"},\"boundingbox\":[\"60.1642010\",\"60.1643010\",\"24.9407358\",\"24.9408358\"]}]"
    headers:
      content-length:
      - '753'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Kauneushoitola+yl%C3%A4kerta&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103602,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":5018146224,\"lat\":\"60.1683423\",\"lon\":\"24.9368248\",\"category\":\"office\",\"type\":\"company\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"Kauneushoitola
        yl\xE4kerta\",\"display_name\":\"Kauneushoitola yl\xE4kerta, 34, Yrj\xF6nkatu,
        Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"office\":\"Kauneushoitola
        yl\xE4kerta\",\"house_number\":\"34\",\"road\":\"Yrj\xF6nkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kauneushoitola yl\xE4kerta\"},\"boundingbox\":[\"60.1682923\",\"60.1683923\",\"24.9367748\",\"24.9368748\"]}]"
    headers:
      content-length:
      - '751'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Kiasma&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103464,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":8042215,\"lat\":\"60.1720401\",\"lon\":\"24.9367421\",\"category\":\"tourism\",\"type\":\"museum\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"Kiasma\",\"display_name\":\"Kiasma,
        2, Mannerheimin aukio, Keskusta, Kaisaniemi, Helsinki, 00100, Suomi\",\"address\":{\"tourism\":\"Kiasma\",\"house_number\":\"2\",\"road\":\"Mannerheimin
        aukio\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kiasma\", \"name:en\": \"Museum of Modern Art Kiasma\", \"name:fi\": \"Kiasma\",
        \"name:sv\": \"Kiasma\"},\"boundingbox\":[\"60.1715031\",\"60.1725858\",\"24.9360613\",\"24.9371009\"]}]"
    headers:
      content-length:
      - '783'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Kirjava+Lintu&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100693,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4745464002,\"lat\":\"60.1679458\",\"lon\":\"24.9391203\",\"category\":\"shop\",\"type\":\"books\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Kirjava
        Lintu\",\"display_name\":\"Kirjava Lintu, Yrj\xF6nkatu, Keskusta, Kaartinkaupunki,
        Helsinki, 00101, Suomi\",\"address\":{\"shop\":\"Kirjava Lintu\",\"road\":\"Yrj\xF6nkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00101\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Kirjava Lintu\"},\"boundingbox\":[\"60.1678958\",\"60.1679958\",\"24.9390703\",\"24.9391703\"]}]"
    headers:
      content-length:
      - '693'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Lakimiesten+ty%C3%B6tt%C3%B6myyskassa&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100227,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4865883639,\"lat\":\"60.1647647\",\"lon\":\"24.9419307\",\"category\":\"office\",\"type\":\"company\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"Lakimiesten
        ty\xF6tt\xF6myyskassa\",\"display_name\":\"Lakimiesten ty\xF6tt\xF6myyskassa,
        4-6, Uudenmaankatu, Keskusta, Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"office\":\"Lakimiesten
        ty\xF6tt\xF6myyskassa\",\"house_number\":\"4-6\",\"road\":\"Uudenmaankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Lakimiesten ty\xF6tt\xF6myyskassa\"},\"boundingbox\":[\"60.1647147\",\"60.1648147\",\"24.9418807\",\"24.9419807\"]}]"
    headers:
      content-length:
      - '797'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Le+Bunnell&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100017,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4858188405,\"lat\":\"60.1650138\",\"lon\":\"24.9385288\",\"category\":\"shop\",\"type\":\"clothes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Le
        Bunnell\",\"display_name\":\"Le Bunnell, 7, Bulevardi, Keskusta, Kaartinkaupunki,
        Helsinki, 00120, Suomi\",\"address\":{\"shop\":\"Le Bunnell\",\"house_number\":\"7\",\"road\":\"Bulevardi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Le Bunnell\"},\"boundingbox\":[\"60.1649638\",\"60.1650638\",\"24.9384788\",\"24.9385788\"]}]"
    headers:
      content-length:
      - '703'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Make+Up+Forever&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100162,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":5011281371,\"lat\":\"60.1646530\",\"lon\":\"24.9402780\",\"category\":\"shop\",\"type\":\"beauty\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Make
        Up Forever\",\"display_name\":\"Make Up Forever, 13, Annankatu, Keskusta,
        Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"shop\":\"Make Up
        Forever\",\"house_number\":\"13\",\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Make Up Forever\"},\"boundingbox\":[\"60.1646030\",\"60.1647030\",\"24.9402280\",\"24.9403280\"]}]"
    headers:
      content-length:
      - '724'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Metso&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103579,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":34573258,\"lat\":\"60.1679981\",\"lon\":\"24.9373611\",\"category\":\"place\",\"type\":\"city_block\",\"place_rank\":25,\"importance\":0.06667666666666666,\"addresstype\":\"city_block\",\"name\":\"Metso\",\"display_name\":\"Metso,
        Keskusta, Kaartinkaupunki, Helsinki, 00099, Suomi\",\"address\":{\"city_block\":\"Metso\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00099\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"ref\":
        \"68\", \"name\": \"Metso\", \"name:fi\": \"Metso\"},\"boundingbox\":[\"60.1675699\",\"60.1688984\",\"24.9353716\",\"24.9373934\"]}]"
    headers:
      content-length:
      - '676'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Miessakit+ry&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100042,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4989964849,\"lat\":\"60.1655160\",\"lon\":\"24.9385888\",\"category\":\"office\",\"type\":\"ngo\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"Miessakit
        ry\",\"display_name\":\"Miessakit ry, 16, Annankatu, Keskusta, Kaartinkaupunki,
        Helsinki, 00120, Suomi\",\"address\":{\"office\":\"Miessakit ry\",\"house_number\":\"16\",\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Miessakit ry\"},\"boundingbox\":[\"60.1654660\",\"60.1655660\",\"24.9385388\",\"24.9386388\"]}]"
    headers:
      content-length:
      - '715'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Minna+Parikka&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101508,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4754875481,\"lat\":\"60.1688529\",\"lon\":\"24.9482918\",\"category\":\"shop\",\"type\":\"shoes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Minna
        Parikka\",\"display_name\":\"Minna Parikka, Aleksanterinkatu, Keskusta, Kluuvi,
        Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"Minna Parikka\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Minna Parikka\"},\"boundingbox\":[\"60.1688029\",\"60.1689029\",\"24.9482418\",\"24.9483418\"]}]"
    headers:
      content-length:
      - '687'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:34 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Nordea&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100863,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1369465641,\"lat\":\"60.1697532\",\"lon\":\"24.9393013\",\"category\":\"amenity\",\"type\":\"bank\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Nordea\",\"display_name\":\"Nordea,
        7, Mannerheimintie, Keskusta, Kaisaniemi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Nordea\",\"house_number\":\"7\",\"road\":\"Mannerheimintie\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Nordea\"},\"boundingbox\":[\"60.1697032\",\"60.1698032\",\"24.9392513\",\"24.9393513\"]},{\"place_id\":101080,\"licence\":\"Data
        \xA9 OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":92556620,\"lat\":\"60.1717198\",\"lon\":\"24.9407188\",\"category\":\"amenity\",\"type\":\"bank\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Nordea\",\"display_name\":\"Nordea,
        1, Kaivokatu, Keskusta, Kaisaniemi, Helsinki, 00101, Suomi\",\"address\":{\"amenity\":\"Nordea\",\"house_number\":\"1\",\"road\":\"Kaivokatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00101\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Nordea\"},\"boundingbox\":[\"60.1716698\",\"60.1717698\",\"24.9406688\",\"24.9407688\"]},{\"place_id\":101376,\"licence\":\"Data
        \xA9 OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":6049453023,\"lat\":\"60.1685875\",\"lon\":\"24.9418841\",\"category\":\"amenity\",\"type\":\"bank\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Nordea\",\"display_name\":\"Nordea,
        52, Aleksanterinkatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Nordea\",\"house_number\":\"52\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Nordea\", \"addr:housename\": \"Stockmann\"},\"boundingbox\":[\"60.1685375\",\"60.1686375\",\"24.9418341\",\"24.9419341\"]}]"
    headers:
      content-length:
      - '2096'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Old+Times&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100147,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4753386026,\"lat\":\"60.1646839\",\"lon\":\"24.9397326\",\"category\":\"shop\",\"type\":\"antiques\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Old
        Times\",\"display_name\":\"Old Times, 14, Annankatu, Keskusta, Kaartinkaupunki,
        Helsinki, 00120, Suomi\",\"address\":{\"shop\":\"Old Times\",\"house_number\":\"14\",\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Old Times\"},\"boundingbox\":[\"60.1646339\",\"60.1647339\",\"24.9396826\",\"24.9397826\"]}]"
    headers:
      content-length:
      - '702'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Ombrellino&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100493,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4751244148,\"lat\":\"60.1678164\",\"lon\":\"24.9443111\",\"category\":\"shop\",\"type\":\"toys\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Ombrellino\",\"display_name\":\"Ombrellino,
        37, Pohjoisesplanadi, Keskusta, Kaartinkaupunki, Helsinki, 00130, Suomi\",\"address\":{\"shop\":\"Ombrellino\",\"house_number\":\"37\",\"road\":\"Pohjoisesplanadi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00130\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Ombrellino\"},\"boundingbox\":[\"60.1677664\",\"60.1678664\",\"24.9442611\",\"24.9443611\"]}]"
    headers:
      content-length:
      - '716'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:34 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Omenahotelli+Yrj%C3%B6nkatu&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100705,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":903301988,\"lat\":\"60.1676670\",\"lon\":\"24.9376293\",\"category\":\"tourism\",\"type\":\"hotel\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"Omenahotelli
        Yrj\xF6nkatu\",\"display_name\":\"Omenahotelli Yrj\xF6nkatu, 30, Yrj\xF6nkatu,
        Keskusta, Kaartinkaupunki, Helsinki, 00100, Suomi\",\"address\":{\"tourism\":\"Omenahotelli
        Yrj\xF6nkatu\",\"house_number\":\"30\",\"road\":\"Yrj\xF6nkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Omenahotelli Yrj\xF6nkatu\", \"name:fi\": \"Omenahotelli Yrj\xF6nkatu\",
        \"name:sv\": \"Omena Hotell Georgsgatan\"},\"boundingbox\":[\"60.1676170\",\"60.1677170\",\"24.9375793\",\"24.9376793\"]}]"
    headers:
      content-length:
      - '842'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Pakettiautomaatti&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101373,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":6049453011,\"lat\":\"60.1685416\",\"lon\":\"24.9414577\",\"category\":\"amenity\",\"type\":\"vending_machine\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Pakettiautomaatti\",\"display_name\":\"Pakettiautomaatti,
        52, Aleksanterinkatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Pakettiautomaatti\",\"house_number\":\"52\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Pakettiautomaatti\", \"addr:housename\": \"Stockmann\"},\"boundingbox\":[\"60.1684916\",\"60.1685916\",\"24.9414077\",\"24.9415077\"]}]"
    headers:
      content-length:
      - '777'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Palmroth&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101883,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1621458422,\"lat\":\"60.1689248\",\"lon\":\"24.9518848\",\"category\":\"shop\",\"type\":\"shoes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Palmroth\",\"display_name\":\"Palmroth,
        Aleksanterinkatu, Kluuvi, Helsinki, 00170, Suomi\",\"address\":{\"shop\":\"Palmroth\",\"road\":\"Aleksanterinkatu\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00170\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Palmroth\"},\"boundingbox\":[\"60.1688748\",\"60.1689748\",\"24.9518348\",\"24.9519348\"]}]"
    headers:
      content-length:
      - '630'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Pihlajalinna&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101412,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":6049453031,\"lat\":\"60.1683063\",\"lon\":\"24.9424747\",\"category\":\"amenity\",\"type\":\"dentist\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Pihlajalinna\",\"display_name\":\"Pihlajalinna,
        52, Aleksanterinkatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Pihlajalinna\",\"house_number\":\"52\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Pihlajalinna\", \"addr:housename\": \"Stockmann\"},\"boundingbox\":[\"60.1682563\",\"60.1683563\",\"24.9424247\",\"24.9425247\"]}]"
    headers:
      content-length:
      - '749'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Pink+Eminence&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100043,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4989964847,\"lat\":\"60.1655151\",\"lon\":\"24.9385901\",\"category\":\"office\",\"type\":\"company\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"Pink
        Eminence\",\"display_name\":\"Pink Eminence, 16, Annankatu, Keskusta, Kaartinkaupunki,
        Helsinki, 00120, Suomi\",\"address\":{\"office\":\"Pink Eminence\",\"house_number\":\"16\",\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Pink Eminence\"},\"boundingbox\":[\"60.1654651\",\"60.1655651\",\"24.9385401\",\"24.9386401\"]}]"
    headers:
      content-length:
      - '723'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Pukki&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102515,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":191646136,\"lat\":\"60.1744121\",\"lon\":\"24.9531917\",\"category\":\"place\",\"type\":\"city_block\",\"place_rank\":25,\"importance\":0.06667666666666666,\"addresstype\":\"city_block\",\"name\":\"Pukki\",\"display_name\":\"Pukki,
        Hakaniemi, Helsinki, 00170, Suomi\",\"address\":{\"city_block\":\"Pukki\",\"suburb\":\"Hakaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00170\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"ref\":
        \"22\", \"name\": \"Pukki\", \"name:sv\": \"Bocken\"},\"boundingbox\":[\"60.1741652\",\"60.1746277\",\"24.9531630\",\"24.9532247\"]}]"
    headers:
      content-length:
      - '629'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Pukukoppi&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103220,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":122872068,\"lat\":\"60.1743876\",\"lon\":\"24.9452245\",\"category\":\"building\",\"type\":\"yes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"building\",\"name\":\"Pukukoppi\",\"display_name\":\"Pukukoppi,
        Svante Olssonin puistokuja, Kaisaniemi, Helsinki, 00014, Suomi\",\"address\":{\"building\":\"Pukukoppi\",\"road\":\"Svante
        Olssonin puistokuja\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00014\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Pukukoppi\"},\"boundingbox\":[\"60.1743613\",\"60.1744401\",\"24.9451096\",\"24.9453395\"]}]"
    headers:
      content-length:
      - '670'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Purpur&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102261,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4526426303,\"lat\":\"60.1659450\",\"lon\":\"24.9460726\",\"category\":\"amenity\",\"type\":\"restaurant\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Purpur\",\"display_name\":\"Purpur,
        4, Rikhardinkatu, Keskusta, Kaartinkaupunki, Helsinki, 00130, Suomi\",\"address\":{\"amenity\":\"Purpur\",\"house_number\":\"4\",\"road\":\"Rikhardinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00130\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Purpur\"},\"boundingbox\":[\"60.1658950\",\"60.1659950\",\"24.9460226\",\"24.9461226\"]}]"
    headers:
      content-length:
      - '707'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Py%C3%B6ri%C3%A4inen&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102225,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":169722596,\"lat\":\"60.1664129\",\"lon\":\"24.9486491\",\"category\":\"place\",\"type\":\"city_block\",\"place_rank\":25,\"importance\":0.06667666666666666,\"addresstype\":\"city_block\",\"name\":\"Py\xF6ri\xE4inen\",\"display_name\":\"Py\xF6ri\xE4inen,
        Keskusta, Kaartinkaupunki, Helsinki, Suomi\",\"address\":{\"city_block\":\"Py\xF6ri\xE4inen\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"ref\":
        \"48\", \"name\": \"Py\xF6ri\xE4inen\", \"name:fi\": \"Py\xF6ri\xE4inen\"},\"boundingbox\":[\"60.1656701\",\"60.1671317\",\"24.9477717\",\"24.9495278\"]}]"
    headers:
      content-length:
      - '686'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=P%C3%A4in+merta+myrsky%C3%A4v%C3%A4%C3%A4&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102452,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":5285814338,\"lat\":\"60.1647683\",\"lon\":\"24.9524388\",\"category\":\"tourism\",\"type\":\"artwork\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"P\xE4in
        merta myrsky\xE4v\xE4\xE4\",\"display_name\":\"P\xE4in merta myrsky\xE4v\xE4\xE4,
        Etel\xE4inen Makasiinikatu, Kaartinkaupunki, Helsinki, 00131, Suomi\",\"address\":{\"tourism\":\"P\xE4in
        merta myrsky\xE4v\xE4\xE4\",\"road\":\"Etel\xE4inen Makasiinikatu\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00131\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"P\xE4in merta myrsky\xE4v\xE4\xE4\", \"name:en\": \"Against the Raging Sea\",
        \"name:fi\": \"P\xE4in merta myrsky\xE4v\xE4\xE4\", \"name:sv\": \"Mot det
        stormande havet\"},\"boundingbox\":[\"60.1647183\",\"60.1648183\",\"24.9523888\",\"24.9524888\"]}]"
    headers:
      content-length:
      - '858'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=P%C3%B6rssitalo&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101499,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":123550797,\"lat\":\"60.1683412\",\"lon\":\"24.9487174\",\"category\":\"building\",\"type\":\"yes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"building\",\"name\":\"P\xF6rssitalo\",\"display_name\":\"P\xF6rssitalo,
        Fabianinkatu, Keskusta, Kluuvi, Helsinki, 00131, Suomi\",\"address\":{\"building\":\"P\xF6rssitalo\",\"road\":\"Fabianinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00131\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"P\xF6rssitalo\"},\"boundingbox\":[\"60.1681955\",\"60.1685949\",\"24.9481434\",\"24.9492786\"]}]"
    headers:
      content-length:
      - '679'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Rautatientori%2C+laituri+6&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101212,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":339124936,\"lat\":\"60.1716586\",\"lon\":\"24.9427361\",\"category\":\"highway\",\"type\":\"bus_stop\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"highway\",\"name\":\"Rautatientori,
        laituri 6\",\"display_name\":\"Rautatientori, laituri 6, Rautatientori, Keskusta,
        Kaisaniemi, Helsinki, 00101, Suomi\",\"address\":{\"highway\":\"Rautatientori,
        laituri 6\",\"road\":\"Rautatientori\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00101\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"ref\":
        \"2046\", \"name\": \"Rautatientori, laituri 6\", \"name:fi\": \"Rautatientori,
        laituri 6\", \"name:sv\": \"J\xE4rnv\xE4gstorget, plattform 6\"},\"boundingbox\":[\"60.1716086\",\"60.1717086\",\"24.9426861\",\"24.9427861\"]}]"
    headers:
      content-length:
      - '842'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Ravintola+Pen%C3%A9lope&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101600,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1380974068,\"lat\":\"60.1699020\",\"lon\":\"24.9456477\",\"category\":\"amenity\",\"type\":\"restaurant\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Ravintola
        Pen\xE9lope\",\"display_name\":\"Ravintola Pen\xE9lope, 9, Mikonkatu, Keskusta,
        Kluuvi, Helsinki, 00014, Suomi\",\"address\":{\"amenity\":\"Ravintola Pen\xE9lope\",\"house_number\":\"9\",\"road\":\"Mikonkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00014\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Ravintola Pen\xE9lope\", \"alt_name\": \"Ravintola Penelope\"},\"boundingbox\":[\"60.1698520\",\"60.1699520\",\"24.9455977\",\"24.9456977\"]}]"
    headers:
      content-length:
      - '767'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Recci&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102831,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":5163732021,\"lat\":\"60.1756456\",\"lon\":\"24.9506303\",\"category\":\"shop\",\"type\":\"clothes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Recci\",\"display_name\":\"Recci,
        45, Unioninkatu, Siltasaari, Helsinki, 00170, Suomi\",\"address\":{\"shop\":\"Recci\",\"house_number\":\"45\",\"road\":\"Unioninkatu\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00170\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Recci\"},\"boundingbox\":[\"60.1755956\",\"60.1756956\",\"24.9505803\",\"24.9506803\"]}]"
    headers:
      content-length:
      - '642'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Rivoli+%28Jardin%29&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102251,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":600394445,\"lat\":\"60.1657437\",\"lon\":\"24.9476014\",\"category\":\"tourism\",\"type\":\"hotel\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"tourism\",\"name\":\"Rivoli
        (Jardin)\",\"display_name\":\"Rivoli (Jardin), Kasarmikatu, Keskusta, Kaartinkaupunki,
        Helsinki, 00130, Suomi\",\"address\":{\"tourism\":\"Rivoli (Jardin)\",\"road\":\"Kasarmikatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00130\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Rivoli (Jardin)\"},\"boundingbox\":[\"60.1656937\",\"60.1657937\",\"24.9475514\",\"24.9476514\"]}]"
    headers:
      content-length:
      - '711'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Robert%27s+coffee&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100972,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1381017836,\"lat\":\"60.1696135\",\"lon\":\"24.9381557\",\"category\":\"amenity\",\"type\":\"cafe\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Robert's
        Coffee\",\"display_name\":\"Robert's Coffee, 20 B, Mannerheimintie, Keskusta,
        Kaisaniemi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Robert's Coffee\",\"house_number\":\"20
        B\",\"road\":\"Mannerheimintie\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Robert's Coffee\", \"addr:housename\": \"Forum\"},\"boundingbox\":[\"60.1695635\",\"60.1696635\",\"24.9381057\",\"24.9382057\"]},{\"place_id\":101092,\"licence\":\"Data
        \xA9 OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":317766538,\"lat\":\"60.1710850\",\"lon\":\"24.9409680\",\"category\":\"amenity\",\"type\":\"cafe\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Robert's
        Coffee\",\"display_name\":\"Robert's Coffee, 1, Rautatieaseman Kauppakuja,
        Keskusta, Kaisaniemi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Robert's
        Coffee\",\"house_number\":\"1\",\"road\":\"Rautatieaseman Kauppakuja\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaisaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Robert's Coffee\"},\"boundingbox\":[\"60.1710350\",\"60.1711350\",\"24.9409180\",\"24.9410180\"]},{\"place_id\":101370,\"licence\":\"Data
        \xA9 OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":6049453049,\"lat\":\"60.1686618\",\"lon\":\"24.9417761\",\"category\":\"amenity\",\"type\":\"cafe\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Robert's
        Coffee\",\"display_name\":\"Robert's Coffee, 52, Aleksanterinkatu, Keskusta,
        Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Robert's Coffee\",\"house_number\":\"52\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Robert's Coffee\", \"addr:housename\": \"Stockmann\"},\"boundingbox\":[\"60.1686118\",\"60.1687118\",\"24.9417261\",\"24.9418261\"]},{\"place_id\":101647,\"licence\":\"Data
        \xA9 OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":600091155,\"lat\":\"60.1711331\",\"lon\":\"24.9470538\",\"category\":\"amenity\",\"type\":\"cafe\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Robert's
        coffee\",\"display_name\":\"Robert's coffee, Kaisaniemenkatu, Keskusta, Kluuvi,
        Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Robert's coffee\",\"road\":\"Kaisaniemenkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Robert's coffee\"},\"boundingbox\":[\"60.1710831\",\"60.1711831\",\"24.9470038\",\"24.9471038\"]}]"
    headers:
      content-length:
      - '2969'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=SDP&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102638,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1371624125,\"lat\":\"60.1782017\",\"lon\":\"24.9466670\",\"category\":\"office\",\"type\":\"political_party\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"SDP\",\"display_name\":\"SDP,
        Saariniemenkatu, Siltasaari, Helsinki, 00530, Suomi\",\"address\":{\"office\":\"SDP\",\"road\":\"Saariniemenkatu\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"SDP\"},\"boundingbox\":[\"60.1781517\",\"60.1782517\",\"24.9466170\",\"24.9467170\"]}]"
    headers:
      content-length:
      - '632'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Salon+Loco+Vision&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102827,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1375995141,\"lat\":\"60.1753582\",\"lon\":\"24.9506163\",\"category\":\"shop\",\"type\":\"hairdresser\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Salon
        Loco Vision\",\"display_name\":\"Salon Loco Vision, 45 H, Unioninkatu, Siltasaari,
        Helsinki, 00170, Suomi\",\"address\":{\"shop\":\"Salon Loco Vision\",\"house_number\":\"45
        H\",\"road\":\"Unioninkatu\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00170\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Salon Loco Vision\"},\"boundingbox\":[\"60.1753082\",\"60.1754082\",\"24.9505663\",\"24.9506663\"]}]"
    headers:
      content-length:
      - '698'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Sauma&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100088,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4745463988,\"lat\":\"60.1650695\",\"lon\":\"24.9396780\",\"category\":\"shop\",\"type\":\"clothes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Sauma\",\"display_name\":\"Sauma,
        14, Bulevardi, Keskusta, Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"shop\":\"Sauma\",\"house_number\":\"14\",\"road\":\"Bulevardi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Sauma\"},\"boundingbox\":[\"60.1650195\",\"60.1651195\",\"24.9396280\",\"24.9397280\"]}]"
    headers:
      content-length:
      - '685'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Sauso&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103727,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":256257829,\"lat\":\"60.1679396\",\"lon\":\"24.9370301\",\"category\":\"shop\",\"type\":\"yes\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Sauso\",\"display_name\":\"Sauso,
        Eerikinkatu, Keskusta, Kaartinkaupunki, Helsinki, 00099, Suomi\",\"address\":{\"shop\":\"Sauso\",\"road\":\"Eerikinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00099\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Sauso\"},\"boundingbox\":[\"60.1678896\",\"60.1679896\",\"24.9369801\",\"24.9370801\"]}]"
    headers:
      content-length:
      - '660'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Sininen+Tulppaani&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100167,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4754875476,\"lat\":\"60.1643728\",\"lon\":\"24.9401564\",\"category\":\"shop\",\"type\":\"florist\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Sininen
        Tulppaani\",\"display_name\":\"Sininen Tulppaani, Uudenmaankatu, Keskusta,
        Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"shop\":\"Sininen
        Tulppaani\",\"road\":\"Uudenmaankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Sininen Tulppaani\"},\"boundingbox\":[\"60.1643228\",\"60.1644228\",\"24.9401064\",\"24.9402064\"]}]"
    headers:
      content-length:
      - '717'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Studio+Siltasaari&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102640,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1548531045,\"lat\":\"60.1778390\",\"lon\":\"24.9471215\",\"category\":\"shop\",\"type\":\"beauty_salon\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Studio
        Siltasaari\",\"display_name\":\"Studio Siltasaari, Saariniemenkatu, Siltasaari,
        Helsinki, 00530, Suomi\",\"address\":{\"shop\":\"Studio Siltasaari\",\"road\":\"Saariniemenkatu\",\"suburb\":\"Siltasaari\",\"city\":\"Helsinki\",\"postcode\":\"00530\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Studio Siltasaari\"},\"boundingbox\":[\"60.1777890\",\"60.1778890\",\"24.9470715\",\"24.9471715\"]}]"
    headers:
      content-length:
      - '679'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:32 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Taaleri&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":101511,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4516954096,\"lat\":\"60.1685919\",\"lon\":\"24.9477328\",\"category\":\"office\",\"type\":\"company\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"Taaleri\",\"display_name\":\"Taaleri,
        3, Kluuvikatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"office\":\"Taaleri\",\"house_number\":\"3\",\"road\":\"Kluuvikatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Taaleri\"},\"boundingbox\":[\"60.1685419\",\"60.1686419\",\"24.9476828\",\"24.9477828\"]}]"
    headers:
      content-length:
      - '681'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Taco+Bell&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100568,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":1379054404,\"lat\":\"60.1679202\",\"lon\":\"24.9400978\",\"category\":\"amenity\",\"type\":\"fast_food\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Taco
        Bell\",\"display_name\":\"Taco Bell, Kalevankatu, Keskusta, Kluuvi, Helsinki,
        00100, Suomi\",\"address\":{\"amenity\":\"Taco Bell\",\"road\":\"Kalevankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Taco Bell\"},\"boundingbox\":[\"60.1678702\",\"60.1679702\",\"24.9400478\",\"24.9401478\"]}]"
    headers:
      content-length:
      - '674'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Tamarin&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100759,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4749101648,\"lat\":\"60.1683190\",\"lon\":\"24.9393817\",\"category\":\"amenity\",\"type\":\"restaurant\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Tamarin\",\"display_name\":\"Tamarin,
        14, Mannerheimintie, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Tamarin\",\"house_number\":\"14\",\"road\":\"Mannerheimintie\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Tamarin\", \"addr:housename\": \"Forum\"},\"boundingbox\":[\"60.1682690\",\"60.1683690\",\"24.9393317\",\"24.9394317\"]}]"
    headers:
      content-length:
      - '726'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Tiikeri&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":102519,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"way\",\"osm_id\":34099974,\"lat\":\"60.1748777\",\"lon\":\"24.9531382\",\"category\":\"place\",\"type\":\"city_block\",\"place_rank\":25,\"importance\":0.06667666666666666,\"addresstype\":\"city_block\",\"name\":\"Tiikeri\",\"display_name\":\"Tiikeri,
        Hakaniemi, Helsinki, 00170, Suomi\",\"address\":{\"city_block\":\"Tiikeri\",\"suburb\":\"Hakaniemi\",\"city\":\"Helsinki\",\"postcode\":\"00170\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"ref\":
        \"131\", \"name\": \"Tiikeri\", \"name:da\": \"Tigern\", \"name:fi\": \"Tiikeri\",
        \"name:no\": \"Tigern\", \"name:sv\": \"Tigern\"},\"boundingbox\":[\"60.1747470\",\"60.1750343\",\"24.9531242\",\"24.9531847\"]}]"
    headers:
      content-length:
      - '701'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Tingeling&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103587,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4751244138,\"lat\":\"60.1682328\",\"lon\":\"24.9369893\",\"category\":\"shop\",\"type\":\"toys\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Tingeling\",\"display_name\":\"Tingeling,
        34, Yrj\xF6nkatu, Keskusta, Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"Tingeling\",\"house_number\":\"34\",\"road\":\"Yrj\xF6nkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Tingeling\"},\"boundingbox\":[\"60.1681828\",\"60.1682828\",\"24.9369393\",\"24.9370393\"]}]"
    headers:
      content-length:
      - '682'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Toiviomatkat&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103324,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":5011343479,\"lat\":\"60.1682848\",\"lon\":\"24.9352180\",\"category\":\"office\",\"type\":\"company\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"Toiviomatkat\",\"display_name\":\"Toiviomatkat,
        31-33, Annankatu, Keskusta, Kaartinkaupunki, Helsinki, 00100, Suomi\",\"address\":{\"office\":\"Toiviomatkat\",\"house_number\":\"31-33\",\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Toiviomatkat\"},\"boundingbox\":[\"60.1682348\",\"60.1683348\",\"24.9351680\",\"24.9352680\"]}]"
    headers:
      content-length:
      - '725'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Tokyokan&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":103652,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4325943893,\"lat\":\"60.1671050\",\"lon\":\"24.9363746\",\"category\":\"shop\",\"type\":\"deli;
        kitchen\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"shop\",\"name\":\"Tokyokan\",\"display_name\":\"Tokyokan,
        24, Annankatu, Keskusta, Kaartinkaupunki, Helsinki, 00100, Suomi\",\"address\":{\"shop\":\"Tokyokan\",\"house_number\":\"24\",\"road\":\"Annankatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Tokyokan\"},\"boundingbox\":[\"60.1670550\",\"60.1671550\",\"24.9363246\",\"24.9364246\"]}]"
    headers:
      content-length:
      - '703'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:31 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Valtakunnansovittelijan+toimisto&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100363,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":4860193987,\"lat\":\"60.1659053\",\"lon\":\"24.9422200\",\"category\":\"office\",\"type\":\"government\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"office\",\"name\":\"Valtakunnansovittelijan
        toimisto\",\"display_name\":\"Valtakunnansovittelijan toimisto, 6, Bulevardi,
        Keskusta, Kaartinkaupunki, Helsinki, 00120, Suomi\",\"address\":{\"office\":\"Valtakunnansovittelijan
        toimisto\",\"house_number\":\"6\",\"road\":\"Bulevardi\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kaartinkaupunki\",\"city\":\"Helsinki\",\"postcode\":\"00120\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Valtakunnansovittelijan toimisto\"},\"boundingbox\":[\"60.1658553\",\"60.1659553\",\"24.9421700\",\"24.9422700\"]}]"
    headers:
      content-length:
      - '800'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:30 GMT
    status:
      code: 200
      message: OK
- request:
    body: null
    headers: {}
    method: GET
    uri: https://nominatim.openstreetmap.org/search?q=Western+Union&limit=5&format=jsonv2&addressdetails=1&namedetails=1
  response:
    body:
      string: "[{\"place_id\":100805,\"licence\":\"Data \xA9 OpenStreetMap contributors,
        ODbL 1.0. http://osm.org/copyright\",\"osm_type\":\"node\",\"osm_id\":6049453012,\"lat\":\"60.1684389\",\"lon\":\"24.9412837\",\"category\":\"amenity\",\"type\":\"bureau_de_change\",\"place_rank\":30,\"importance\":9.99999999995449e-06,\"addresstype\":\"amenity\",\"name\":\"Western
        Union\",\"display_name\":\"Western Union, 52, Aleksanterinkatu, Keskusta,
        Kluuvi, Helsinki, 00100, Suomi\",\"address\":{\"amenity\":\"Western Union\",\"house_number\":\"52\",\"road\":\"Aleksanterinkatu\",\"neighbourhood\":\"Keskusta\",\"suburb\":\"Kluuvi\",\"city\":\"Helsinki\",\"postcode\":\"00100\",\"country\":\"Suomi\",\"country_code\":\"fi\"},\"namedetails\":{\"name\":
        \"Western Union\", \"addr:housename\": \"Stockmann\"},\"boundingbox\":[\"60.1683889\",\"60.1684889\",\"24.9412337\",\"24.9413337\"]}]"
    headers:
      content-length:
      - '762'
      content-type:
      - application/json; charset=utf-8
      date:
      - Sat, 02 Jan 2027 12:24:33 GMT
    status:
      code: 200
      message: OK
metadata:
  replaymap:
    terms:
      nominatim:
        credit: "\xA9 OpenStreetMap contributors"
        licence: ODbL 1.0
        note: Give credit, and share derived databases under the same licence.
        restricted: false
    version: a0d52c6679b3da8661b915e8ae378f11
version: 1
