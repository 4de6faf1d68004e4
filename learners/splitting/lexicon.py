"""The words that steer the cutting, per language. All are in lower case."""

import re
from dataclasses import dataclass
from functools import cached_property

from learners.languages import Language


@dataclass(frozen=True)
class Lexicon:
    sections: frozenset[str]
    """Words of headings that say nothing about the patient by themselves."""
    findings: frozenset[str]
    """Words that head a section in one note and report something in another."""
    measures: frozenset[str]
    """Words that label a value, which means nothing without them."""
    replies: frozenset[str]
    """Words that deny or grade whatever the label before them names."""
    shift: str
    """A regular expression for the name of a shift."""
    leading_abbreviations: frozenset[str]
    """Abbreviations that need a word after them, so they never end a sentence."""
    abbreviations: frozenset[str]
    """Abbreviations that end a sentence only before a capital."""
    dose_forms: frozenset[str]
    """Abbreviations that stand before a drug's name, as well as after a dose."""
    giving: frozenset[str]
    """Words after which a dose form still waits for its drug."""
    speakers: frozenset[str]
    """Who may speak in a transcript."""
    unfinished: frozenset[str]
    """Words that do not end a thought, and so no line that its writer ended."""
    openers: frozenset[str]
    """Words that have a capital only where a sentence starts, and often start one."""
    coordinators: frozenset[str]
    """Words that join single words as readily as thoughts."""
    subordinators: frozenset[str]
    """Words that open a new thought, comma or not."""
    joints: frozenset[str]
    """Words to cut before when a phrase is too long and offers nothing better."""

    @cached_property
    def conjunctions(self) -> frozenset[str]:
        return self.coordinators | self.subordinators

    @cached_property
    def title_starts(self) -> frozenset[str]:
        firsts = {re.split(r"\W", section)[0] for section in self.sections}
        return self.findings | self.coordinators | firsts


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FINNISH = Lexicon(
    sections=_words("""
        hengitys hapetus hapettuminen happeutuminen ventilaatio hengitystiet ilmatie
        hemodynamiikka verenkierto sydän diureesi eritys eritykset erittäminen eritteet
        virtsaneritys munuaiset tajunta tajunnantaso neurologia psyyke mieliala psyykkinen
        ravitsemus ravinto ruokailu ruuansulatus ruoansulatus vatsa suoli suolisto
        vatsantoiminta suolentoiminta toiminta nestetasapaino nestehoito aineenvaihdunta
        iho ihonhoito kudoseheys haavanhoito haavahoito hygienia puhtaus perushoito asentohoito
        liikkuminen aktiviteetti kuntoutus fysioterapia toimintakyky lepo
        lääkitys lääkehoito lääkkeet kotilääkitys kivunhoito kipuhoito kivunlievitys
        omaiset omainen läheiset vierailut sosiaalinen muuta muut muu asiat yleistä lisäksi
        vointi yleisvointi yleistila tila tilanne nykytila status esitiedot anamneesi tausta
        tulosyy tulotilanne diagnoosi diagnoosit dg suunnitelma jatkosuunnitelma jatko jatkohoito
        hoito hoidon tarve tavoite tavoitteet toteutus arvio arviointi yhteenveto seuranta ohjaus
        tutkimukset toimenpiteet laboratorio labrat turvallisuus vitaalit peruselintoiminnot
    """),
    findings=_words("""
        kipu kivut kivuliaisuus vuoto vuodot haava haavat dreeni dreenit kanyylit katetrit
        infektio infektiot sedaatio uni nesteet nesteytys pahoinvointi allergiat oksennus
    """),
    measures=_words("""
        rr verenpaine verenpaineet paineet pulssi syke rytmi hr map cvp lämpö kuume saturaatio
        hf hengitystaajuus vas nrs gcs rass paino verensokeri hb crp rintakipu hengenahdistus
    """),
    replies=_words("ei eikä kyllä on ok hyvin vähän hieman lievä lievää kova kovaa runsaasti"),
    shift=r"(?:pitkän?[ -]?)?(?:(?:aamu|päivä|ilta|yö|väli)[ -]?(?:vuoro)?|vuoro)"
    r"(?:n (?:aamu|päivä|ilta|yö))?",
    leading_abbreviations=_words("""
        esim mm ns n noin ts ko ao em ed kl klo tri dr prof sh lh ft el vrt ks ad vs erit mahd
        todennäk tod.näk ilm nk ca
    """),
    abbreviations=_words("""
        pot pt vas oik molemm mol syst diast sat satur saturaat inf infuus inj tabl tbl kaps amp
        supp annost lääk lääkit aloit lopet jatk tarv tarvitt edell jkv jnk jonk verr huom heng
        harj hapet resp respir frekv fr spont pass akt sis ulk insp eksp eks exp ekstub intub
        mobilis hemodyn diur diures verenp verens neur neurol kir anest kons konsult os tutk
        toimenp leikk postop preop post op kontr lab rtg thx vrk krt kpl yks yht min max maks
        keskim norm ym yms jne tms ip ap iv im sc po p.o i.v i.m s.c sp sentr perif art dg
        tajunn orient rauh vähenn nost lask lis run niuk kohtal ajoitt jälk enn nyk kesk
    """),
    dose_forms=_words("tabl tbl kaps inj inf amp supp"),
    giving=_words("sai saa saanut annettu annetaan aloitettu otti ottanut ja sekä"),
    speakers=_words("hoitaja sairaanhoitaja lääkäri potilas asiakas omainen puhuja"),
    unfinished=_words("""
        ja sekä eikä tai mutta muttei joten koska vaikka jolloin kunnes vaan kun jos että jotta joka
        jonka jossa josta jolla ilman ennen noin erittäin melko hieman
    """),
    openers=_words("""
        ei potilas pot. sai saanut annettu aloitettu nukkunut on ollut nyt aamulla illalla yöllä
    """),
    coordinators=_words("ja sekä eikä"),
    subordinators=_words("mutta muttei joten koska vaikka jolloin kunnes vaan"),
    joints=_words("tai kun jos että jotta joka jonka jossa josta jolla mikä ilman ennen ei"),
)

_ENGLISH = Lexicon(
    sections=_words("""
        airway breathing respiratory resp pulmonary pulm ventilation oxygenation circulation
        cardiovascular cardiac cvs cv haemodynamics hemodynamics disability exposure neuro
        neurology neurological cns consciousness cognition psych psychosocial psychological mood
        gi gu gastrointestinal genitourinary abdomen abdo renal urinary elimination bowels
        nutrition diet hydration fen endo endocrine metabolic heme haem id micro skin integument
        integumentary hygiene mobility activity msk musculoskeletal access safety communication
        medication medications meds family relatives social other misc general events
        history hx hpc hpi pc cc pmh pmhx psh pshx dh dhx fh fhx sh shx ice ros past medical
        surgical presenting complaint background situation subjective objective assessment
        examination exam ex o/e oe obs observations vitals labs results investigations ix
        impression imp diagnosis dx ddx plan pln management mx recommendation recommendations
        action response evaluation summary goal goals care nursing dispo disposition a/p
    """),
    findings=_words("""
        pain comfort analgesia sedation wound wounds drains lines fluids infection sleep
        allergies allergy
    """),
    measures=_words("""
        bp hr rr map cvp pulse rhythm rate pressure temp temperature fever sats saturation gcs
        rass weight glucose score cough nausea vomiting bleeding sob
    """),
    replies=_words("""
        no not nil none yes denies denied mild moderate severe minimal well controlled ok
    """),
    shift=r"(?:long )?(?:day|night|morning|afternoon|evening|early|late|overnight|am|pm)"
    r"(?: (?:shift|duty))?(?: (?:note|report|summary))?"
    r"|(?:nursing )?(?:progress|shift|nursing) note",
    leading_abbreviations=_words("dr mr mrs prof st e.g eg i.e ie vs cf approx incl inc esp"),
    abbreviations=_words("""
        pt pts etc abd resp temp prev assoc cont min mins max hr hrs wk wks yr yrs tab tabs amt
        appt dept bilat lt rt ant post lat sl mod neg pos sec freq admin occ prod
        ortho onc paed uro gyn derm rehab
    """),
    dose_forms=_words("tab tabs cap caps inj inf syr susp supp neb oint"),
    giving=_words("gave given give took taking takes received started commenced on with of and"),
    speakers=_words("nurse doctor clinician patient relative guest_family speaker"),
    unfinished=_words("""
        the an of and & or but with without to for from by at as than that which if when because
        is are was were has have had denies any no his her their very
    """),
    openers=_words("""
        no nil not denies the a an he she they we it there this pt patient has had is was also
        feels feeling will to if in on at for with after some never does
    """),
    coordinators=_words("and &"),
    subordinators=_words("but however although though because whereas therefore"),
    joints=_words("""
        or with without if when while which that after before until for to due as so then no nil
    """),
)

LEXICONS: dict[Language, Lexicon] = {"fi": _FINNISH, "en": _ENGLISH}
