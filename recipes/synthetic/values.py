"""Random values of each type, in formats that are consistent within a document."""

import datetime
import random
import re
import string
import unicodedata

import faker
from faker.providers.lorem import en_US

from recipes.synthetic import grammar

_ENGLISH_LOCALES = ("en_US", "en_GB", "en_CA", "en_AU", "en_IN", "en_NZ")
_OTHER_LOCALES = ("de_DE", "es_ES", "fr_FR", "it_IT", "nl_NL")
_NOUNS = sorted({w for w in en_US.Provider.parts_of_speech["noun"] if len(w) > 3 and w.isalpha()})

# In these patterns, # is a digit and ? is an upper-case letter.
_SHAPES = {
    "code": "[??|???|?]-[####|#####|######]|???-20##-[###|####]|#####[|#|###|#####]|??######[|##]"
    "|###-#######|?#?#?#|??/##/####|####-####-##|??#?##?|###-###-####-?",
    "tracking": "1Z###??##########|??#########[GB|US|DE]|############|9400 #### #### #### ####",
    "phone": "(###) ###-####|###-###-####|###.###.####|+1 [### ### ####|(###) ###-####]|555-####"
    "|+1-###-###-####|+44 [## #### ####|#### ######]|0#### ######|0## #### ####|1-800-###-####"
    "|+[49|33|61|91|353] ## ### ####|(0#) #### ####|###-###-#### ext. ###|+###########",
    "voucher": "[SAVE|WELCOME|SPRING|VIP|????]##",
    "plate": "??## ???|???-####|#???###",
    "digits": "####",
    "room": "[1|2|3|4|12]##",
    "flight": "??[| ][###|####]",
    "seat": "[1|2|3]#?|?[1|2]#",
    "error": "E[-|]###[|#]|0x800#####|ERR[_|-][####|TIMEOUT|AUTH_##]|[40|50]#|??-####",
    "version": "[|v][#|1#].[#|1#][|.#|.1#|.#-rc1]",
    "port": "[3|5|8|9]###|443|22|8080|5432",
    "percent": "[5|8|1#|2#|#.#|1#.5|7#][%|%|%| percent]",
    "dimensions": "[1|2|4]# x [1|3]#[| x 1#] [cm|mm|in]",
    "distance": "[1|4|8|12]#,### [km|miles]",
    "dose": "[5|10|20|25|50|250|500][ mg|mg| ml]",
    "bytes": "[2|4|8|16|32|64|128|256|512][ GB|GB| MB| TB]",
    "weight": "[1#|#.#|2##|1.##] [kg|g|lbs|oz]",
    "length": "[1#|#.#|3##] [cm|mm|m|ft|inches]",
    "power": "[1#|6#|1##0|7#0][ W|W| watts]",
    "temperature": "[|-][1#|2#.#|6#][°C| °F| degrees]",
    "hours": "[2|3|1#|1.5|two|four] hours|[1|2|4|9]# [minutes|min]",
    "days": "[1|2|3]# days",
    "period": "[7|10|14|28|30|60|90|ten|thirty (30)|sixty (60)] [|business |calendar ]days"
    "|[2|4|6|two|three] [weeks|months]",
    "long_period": "[6|12|18|24|36|twelve (12)] months|[2|3|5|two|three|five] years|[1|one] year",
}
_INTEGER_RANGES = {"count": (2, 900), "small_count": (2, 12), "age": (18, 90)}
# Ranges of the base-10 logarithm of an amount.
_MONEY_RANGES = {
    "small_money": (0.3, 1.9),
    "money": (1.9, 3.2),
    "large_money": (3.2, 4.3),
    "salary": (4.5, 5.3),
}
_DATE_FORMATS = (
    "%Y-%m-%d|%d/%m/%Y|%m/%d/[%Y|%y]|%d.%m.%Y|%d-%b-%Y|[%B|%b] {day}, %Y|{day} [%B|%b] %Y"
    "|[%B|%b] {day}, %Y|{day} %B[| %Y]|%B {day}|%A, %B {day}[|, %Y]|[%A|%a] {day} %B %Y"
    "|%B {ordinal}[|, %Y]|{ordinal} %B[| %Y]"
)


class ValueGenerator:
    """Draws values and phrases from one seeded random stream."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self._fakers = {}
        for locale in _ENGLISH_LOCALES + _OTHER_LOCALES:
            self._fakers[locale] = faker.Faker(locale, use_weighting=False)
            self._fakers[locale].seed_instance(self.rng.getrandbits(32))
        self.reset_style()

    def reset_style(self) -> None:
        """Chooses the locale and the date, time and currency formats of the next document."""
        self._faker = self._fakers[self.rng.choice(("en_US", "en_US", *_ENGLISH_LOCALES))]
        self._date_format = self.sample_text(_DATE_FORMATS, fill_slots=False)
        self._first_date = datetime.date(2012, 1, 1) + datetime.timedelta(self.rng.randrange(6500))
        self._money_format = self.sample_text(
            "$~|$~|$~|£~|€~|[USD|EUR|GBP|CAD|INR] ~|~ [USD|EUR|€]"
        )
        self._number_format = self.rng.choice([",.2f", ",.2f", ",.2f", ".2f", ",.0f"])
        self._time_format = self.sample_text("|| AM| PM|pm| am")

    def draw_boolean(self, probability: float) -> bool:
        """Returns True with the given probability."""
        return self.rng.random() < probability

    def sample_text(self, pattern: str, fill_slots: bool = True, **slots: str) -> str:
        """Expands `pattern`, filling each slot from `slots` or with a value of that type."""
        text = grammar.sample_pattern(self.rng, pattern)
        if not fill_slots:
            return text
        return re.sub(r"\{(\w+)\}", lambda m: slots.get(m[1]) or self.sample_value(m[1]), text)

    def sample_phrase(self, name: str, **slots: str) -> str:
        """Expands the pattern called `name` in phrases.txt."""
        return self.sample_text(grammar.load_phrases()[name], True, **slots)

    def sample_value(self, value_type: str) -> str:
        """Returns a value of `value_type`, without trailing punctuation."""
        return self._sample_raw_value(value_type).rstrip("., ")

    def sample_email(self, name: str) -> str:
        """Returns an e-mail address for the person or company called `name`."""
        ascii_name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        words = re.findall("[a-z]+", ascii_name.lower()) or ["info"]
        first, last = words[0], words[-1]
        user = self.sample_text(f"{first}[.|_|]{last}|{first[0]}[|.]{last}|{first}[|7|84]")
        return f"{user}@{self.sample_value('domain')}"

    def _sample_raw_value(self, value_type: str) -> str:
        rng = self.rng
        if value_type in _SHAPES:
            shape = self.sample_text(_SHAPES[value_type])
            shape = re.sub("#", lambda _: rng.choice(string.digits), shape)
            return re.sub(r"\?", lambda _: rng.choice(string.ascii_uppercase), shape)
        if value_type in _INTEGER_RANGES:
            return str(rng.randint(*_INTEGER_RANGES[value_type]))
        if value_type in _MONEY_RANGES:
            amount = 10 ** rng.uniform(*_MONEY_RANGES[value_type])
            text = f"{round(amount, -3):,.0f}" if value_type == "salary" else None
            return self._money_format.replace("~", text or format(amount, self._number_format))
        match value_type:
            case "date":
                return self._format_date(self._first_date + datetime.timedelta(rng.randrange(200)))
            case "birth_date":
                age = datetime.timedelta(rng.randrange(7000, 28000))
                return self._format_date(self._first_date - age)
            case "time":
                hour = rng.randint(1, 12) if self._time_format else f"{rng.randint(6, 22):02}"
                return f"{hour}:{self.sample_text('00|00|30|15|45|10|55')}{self._time_format}"
            case "person":
                source = self._faker
                if self.draw_boolean(0.25):
                    source = self._fakers[rng.choice(_OTHER_LOCALES)]
                return f"{source.first_name()} {source.last_name()}"
            case "doctor":
                return self.sample_text("Dr. [{person}|{surname}]")
            case "surname":
                return self._faker.last_name()
            case "company":
                return self.sample_text(
                    "[{surname}|{Noun}|{surname} & {surname}|{Noun}[wave|field|stone|ly]] "
                    "[|Medical |Office |Digital |Home |Trading ]"
                    "[Ltd|LLC|Inc|GmbH|Group|Systems|Supplies|Partners|Labs|Services|Industries]"
                )
            case "address":
                return self._faker.address().replace("\n", rng.choice([", ", ", ", " "]))
            case "first_name" | "city" | "iban":
                return getattr(self._faker, value_type)()
            case "country":
                return re.split(r" \(|,", self._faker.country())[0]
            case "occupation":
                return re.split(r" \(|,|/", self._faker.job())[0]
            case "noun":
                return rng.choice(_NOUNS)
            case "Noun":
                return rng.choice(_NOUNS).title()
            case "fax":
                return self.sample_value("phone").split(" ext")[0]
            case "domain":
                name = self.sample_text("{surname}|{noun}[|-]{noun}|{noun}|gmail|example")
                suffix = self.sample_text("com|com|org|net|io|co.uk|de")
                return f"{re.sub('[^a-z-]', '', name.lower())}.{suffix}"
            case "email":
                return self.sample_email(self.sample_value("person"))
            case "username":
                return self.sample_value("email").split("@")[0]
            case "website":
                return self.sample_text("[www.|https://|https://www.]{domain}")
            case "url":
                return self.sample_text("https://[|app.]{domain}/{noun}[|/{digits}|?id={digits}]")
            case "host":
                return self.sample_text(
                    "[db|web|app|node|{noun}][-01|-02|3|-prod][|.{domain}|.local]"
                )
            case "ip":
                return self.sample_text("10.0|192.168|172.16|203.0") + "".join(
                    f".{rng.randrange(1, 255)}" for _ in range(2)
                )
        return self.sample_phrase(value_type)

    def _format_date(self, date: datetime.date) -> str:
        suffix = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
        ordinal = f"{date.day}{suffix.get(date.day, 'th')}"
        return date.strftime(self._date_format.format(day=date.day, ordinal=ordinal))
