"""What the words in column names mean, in any field.

In each list, entries are separated by commas, and the first form of an entry stands for the rest.
"""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _entries(text: str) -> list[list[str]]:
    return [entry.split() for entry in text.split(",")]


def _standing_for(text: str) -> dict[str, str]:
    return {form: forms[0] for forms in _entries(text) for form in forms}


# Short forms and other spellings. An underscore joins the words of a phrase.
ABBREVIATIONS = _standing_for("""
    account acct acc, address addr, amount amt, average avg mean, balance bal, bill billing billed,
    birth born, blood_pressure bp, body_mass_index bmi, capital cap, category cat categ ctg,
    centimetre cm centimeter, center centre, child children kid, code cd, color colour, company co,
    count cnt, country ctry cntry, create created creation, currency curr ccy, customer cust,
    date dt, date_birth dob birthday birthdate, department dept, description desc descr,
    destination dest, diagnosis dx diag, education edu educ educational, email mail e_mail,
    employee emp empl, experience exper, first_name fname, flag flg, frequency freq, group grp,
    height ht hgt, hour hr hrs, id identifier ident, image img, index idx, invoice inv,
    kilogram kg, language lang, last_name lname, latitude lat, length len, level lvl, location loc,
    longitude lon lng, manager mgr, maximum max, message msg, minimum min, month mth mon,
    name nm, number no num nr nbr, occupation occ occup, order ord, organization org organisation,
    percent pct perc percentage, person people, pound lb lbs, previous prev, product prod,
    quantity qty, reference ref, register registration registered reg, sequence seq,
    ship shipping shipped shipment, social_security_number ssn, source src, status stat sts,
    phone telephone tel, temperature temp, timestamp ts, total tot, transaction txn trx,
    tumor tumour, update updated, value val, week wk weekly, weight wt wgt, year yr yrs
""")

SYNONYMS = _standing_for("""
    sex gender, first_name given_name forename, last_name surname family_name,
    postcode postal_code post_code zip zipcode zip_code, city town, province state_province,
    phone phone_number, email email_address, website webpage homepage web_site web_page,
    url link, occupation job profession job_title, salary wage pay, income earning,
    customer client, supplier vendor, employee staff worker, student pupil, spouse partner,
    company firm, doctor physician, type kind, comment remark note, start begin, end finish,
    update modified, marital_status civil_status, nationality citizenship, ethnicity ethnic_group,
    picture image photo, movie film, car vehicle automobile, mobile cell_phone cellphone,
    price unit_price, store shop, purchase buy, disease illness, medication drug medicine
""")

IRREGULAR_PLURALS = _standing_for("""
    person people, child children, man men, woman women, movie movies, index indices, series,
    species, news, gas, has, was
""")

# Words that often stand for one another, but that one table may also tell apart.
KINDRED = _standing_for("income salary, race ethnicity, education schooling")

GRAMMAR = _set("a an and as at by for from has in is of on or per the to with")

# Words that may stand beside a name and leave its meaning as it is.
NAMING = _set("name label value text")
SUBJECTS = _set("patient person respondent participant subject individual")
SOURCING = _set("self reported recorded identify identified declared stated")
UNITS = _set("year month week day hour kilogram pound centimetre inch mm km mile usd eur gbp $ € £")
# Words that may stand for a thing or for something else about it: education_num is not education.
IDENTIFYING = _set("id key code number")
CLASSIFYING = _set("type category class group level status flag total amount count description raw")
# Words of a table's name that do not say what its rows are.
STORAGE = _set("all data dataset dim export file final info list master raw record table tbl")
# A name with one of these is derived from the name without it.
DERIVING = _set("not non other excluding without percent ratio log previous missing")

# Names that differ in the words of one entry are siblings, whose values often look alike.
CONTRASTS = [
    frozenset(entry)
    for entry in _entries("""
        gain loss, minimum maximum average median,
        first second third last middle, start end, before after,
        from to, pre post,
        bill ship, home work away, father mother spouse child, male female, high low,
        upper lower, left right, origin destination, arrival departure, create update delete,
        birth death, buyer seller, sender receiver recipient, systolic diastolic, old new,
        latitude longitude, height weight width length depth, credit debit, open close, x y z,
        gross net, import export, input output, positive negative, source target, actual planned,
        primary secondary, admission discharge, employer employee, country county,
        year month week day hour, kilogram pound, centimetre inch mm, km mile, usd eur gbp
    """)
]

# Whole words, never to be taken for the start of a longer one: count is not country.
WHOLE_WORDS = _set("""
    age agent area author bank book card care case cost course current fact form grade land line
    list mark part plan port post produce race rank rate real relation rent rest room sale score
    sign site size state station term test time unit user
""").union(ABBREVIATIONS.values(), SYNONYMS, *CONTRASTS, NAMING, IDENTIFYING, CLASSIFYING)
