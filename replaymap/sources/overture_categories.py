"""OpenStreetMap's tag for each of Overture's two thousand categories.

Their names are English compounds whose last words give the kind: an `asian_art_museum` is a museum.
So only those words are listed, with the groups of Overture's hierarchy, old names and new.
"""

from collections.abc import Sequence
from typing import Final

from replaymap.sources.open_places import category_for

_RELIGIONS: Final = {"church": "christian", "mosque": "muslim", "synagogue": "jewish"} | {
    name: name for name in ("buddhist", "christian", "hindu", "jewish", "muslim", "shinto", "sikh")
}
_TABLE: Final = """
aeroway=aerodrome           airport_terminal
amenity=arts_centre         cultural_center arts_and_crafts_space
amenity=bank                bank_or_credit_union bank_credit_union banks credit_union
amenity=bar                 alcoholic_beverage_venue lounge brewery
amenity=bus_station         public_transit_facility_or_service
amenity=cafe                non_alcoholic_beverage_venue tea_room bubble_tea smoothie_juice_bar
amenity=car_rental          car_rental_agency car_rental_service
amenity=charging_station    ev_charging_station
amenity=childcare           child_care_and_day_care day_care
amenity=clinic              outpatient_care_facility medical_center urgent_care_clinic
amenity=community_centre    community_center social_club
amenity=dentist             general_dentistry dental_clinic orthodontist
amenity=doctors             family_practice pediatrician surgeon internal_medicine
amenity=events_venue        event_venue festival_venue venue_and_event_space auditorium
amenity=fast_food           casual_eatery food_truck sandwich_shop delicatessen
amenity=fire_station        fire_department
amenity=fuel                fueling_station
amenity=kindergarten        day_care_preschool
amenity=marketplace         farmers_market flea_market
amenity=nightclub           nightlife_venue dance_club
amenity=place_of_worship    church_cathedral temple religious_organization religious_landmark
amenity=police              police_department police_station
amenity=restaurant          food_and_drink eat_and_drink diner steakhouse
amenity=school              education place_of_learning educational_facility
amenity=social_facility     social_or_community_service social_service_organizations
amenity=social_facility     senior_living_facility retirement_home assisted_living_facility
amenity=theatre             performing_arts_venue performing_arts music_venue theater
amenity=townhall            town_hall
amenity=university          college_university campus_building
amenity=veterinary          veterinarian animal_hospital
building=apartments         apartment apartments condominium
craft=builder               building_or_construction_service construction_services contractor
craft=caterer               caterer food_service
craft=electrician           electrician
craft=photographer          photographer photography event_photography
craft=plumber               plumbing
craft=yes                   home_service repair installation
healthcare=yes              health_care health_and_medical therapy medicine
historic=castle             castle fort palace
historic=memorial           memorial_site
historic=monument           monument
historic=yes                historic_site cultural_and_historic landmark_and_historical_building
landuse=cemetery            cemetery
landuse=farmyard            farm
landuse=military            military_site armed_forces_branch
leisure=fitness_centre      fitness_studio yoga_studio fitness_trainer
leisure=golf_course         golf_course
leisure=marina              marina
leisure=pitch               sport_court sport_field
leisure=playground          playground
leisure=sports_centre       sport_or_fitness_facility sports_and_recreation_venue
leisure=stadium             stadium_arena
leisure=yes                 sports_and_recreation active_life arts_and_entertainment club
man_made=bridge             bridge
man_made=lighthouse         lighthouse
man_made=pier               pier
man_made=works              manufacturer manufacturing industrial_facility_or_service
natural=beach               beach
natural=peak                mountain
natural=water               lake water_feature
natural=yes                 geographic_entities structure_and_geography
office=association          civic_organization organization association
office=company              services_and_business professional_services business_to_business
office=company              travel_and_transportation service services agency company
office=company              consultant consulting development planning supplier distributor
office=estate_agent         real_estate real_estate_service real_estate_agent
office=financial            financial_service financial_advising accountant
office=government           government_office community_and_government
office=government           public_service_and_government
office=insurance            insurance_agency insurance
office=lawyer               lawyer law attorney attorney_or_law_firm legal_service legal_services
railway=station             train_station
shop=beauty                 personal_or_beauty_service personal_care_service beauty_and_spa
shop=beauty                 lifestyle_services salon spa spas
shop=books                  bookstore
shop=butcher                butcher_shop
shop=car                    auto_dealer vehicle_dealer
shop=car_parts              auto_parts_store vehicle_parts_store automotive_parts_and_accessories
shop=car_repair             vehicle_service automotive_service automotive_repair automotive
shop=clothes                fashion_and_apparel_store boutique
shop=copyshop               printing_service printing_services
shop=florist                flowers_and_gifts_shop
shop=funeral_directors      funeral_service funeral_services_and_cemeteries
shop=hairdresser            barber
shop=hardware               hardware_home_and_garden_store home_improvement_store
shop=laundry                laundry_service laundry_services laundromat dry_cleaning
shop=mall                   shopping_center
shop=mobile_phone           mobile_phone_store
shop=optician               eyewear_and_optician eyewear_store
shop=pet                    animal_or_pet_service animal_and_pet_store pet_services pets
shop=storage_rental         storage_facility
shop=supermarket            superstore warehouse_club_store
shop=travel_agency          travel_service travel_services travel tours
shop=variety_store          discount_store
shop=yes                    shopping retail dealer supplies
station=subway              metro_station light_rail_and_subway_station
tourism=attraction          attractions_and_activities amusement_attraction
tourism=camp_site           rv_park holiday_park
tourism=guest_house         bed_and_breakfast private_lodging holiday_rental_home
tourism=hotel               accommodation resort
tourism=viewpoint           scenic_viewpoint lookout
waterway=river              river
"""
_TAG_OF: Final = {
    word: tag for tag, *words in map(str.split, _TABLE.strip().splitlines()) for word in words
}


def tag_of(categories: Sequence[str]) -> str:
    """The tag for a place's categories, which go from the narrowest to the broadest."""
    endings = (name.split("_", n)[-1] for name in categories for n in range(1, name.count("_") + 1))
    tags = (_TAG_OF.get(name) or category_for(name) for name in (*categories, *endings))
    return next(filter(None, tags), "")


def religion_of(categories: Sequence[str]) -> str | None:
    """OpenStreetMap's `religion`, for a place of worship."""
    words = (word for name in categories for word in name.split("_"))
    found = next(filter(None, map(_RELIGIONS.get, words)), None)
    return found if found and tag_of(categories) == "amenity=place_of_worship" else None
