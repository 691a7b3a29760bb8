"""Small simulated files in each format. Every writer takes a folder and returns the path."""

import struct
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import scipy.io

ROOT = Path(__file__).parents[2]
TIME = np.arange(30) / 100
WAVELENGTH = np.array([220.0, 230, 240])
CUBE = np.round(400 * np.exp(-0.5 * ((TIME[:, None] - 0.15) / 0.03) ** 2) * [1, 2, 0.5] - 1) / 8
TRACE = CUBE[:, 1]
X = np.arange(400.0, 370, -1)  # a spectrophotometer scans downwards


def write(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def rows(*columns, separator=",", end="\r\n", form="{:.3f}"):
    table = np.column_stack(columns)
    return "".join(separator.join(map(form.format, row)) + end for row in table)


def _agilent_header(version, size, name, when, fields):
    header = bytearray(size)
    header[:4] = b"\x03" + version
    for offset, text in ({347: "LC DATA FILE", 858: name, 2391: when} | fields).items():
        header[offset : offset + 1 + 2 * len(text)] = bytes([len(text)]) + text.encode("utf-16-le")
    return header


def uv_bytes(name="mix", when="26-Jan-22, 19:49:32", scale=1 / 8):
    data = _agilent_header(b"131", 4096, name, when, {3093: "mAU"})
    struct.pack_into(">I", data, 278, len(TIME))
    struct.pack_into(">d", data, 3085, scale)
    for time, spectrum in zip(TIME, CUBE, strict=True):
        data += struct.pack("<HHI3H8x", 67, 28, round(time * 60000), 220 * 20, 240 * 20, 10 * 20)
        data += np.diff(spectrum * 8, prepend=0).astype("<i2").tobytes()
    return bytes(data)


def openlab_uv(folder, scale=1 / 4):
    """Plain floats, which take the header's factor twice."""
    data = _agilent_header(b"131", 4096, "mix", "", {347: "OL DATA FILE", 3093: "mAU"})
    struct.pack_into(">I", data, 278, len(TIME))
    struct.pack_into(">d", data, 3085, scale)
    for time, spectrum in zip(TIME, CUBE, strict=True):
        data += struct.pack("<HHI3H8x", 70, 46, round(time * 60000), 220 * 20, 240 * 20, 10 * 20)
        data += (spectrum / scale**2).tobytes()
    return write(folder / "mix.D/DAD1.UV", bytes(data))


def ch_bytes():
    fields = {4172: "mAU", 4213: "DAD1A, Sig=230,4 Ref=off"}
    data = _agilent_header(b"130", 6144, "mix", "26-Jan-22, 19:49:32", fields)
    struct.pack_into(">ii", data, 282, 0, round(TIME[-1] * 60000))
    struct.pack_into(">d", data, 4732, 1 / 8)
    for segment in np.diff(TRACE * 8, prepend=0).astype(">i2").reshape(3, -1):
        data += bytes([16, len(segment)]) + segment.tobytes()
    return bytes(data + b"\0\0")


def agilent_uv(folder):
    return write(folder / "mix.D/DAD1.UV", uv_bytes())


def agilent_ch(folder):
    return write(folder / "mix.D/DAD1A.ch", ch_bytes())


def openlab_ch(folder):
    """Plain floats, with nothing but a count of blocks to show their end."""
    fields = {347: "OL DATA FILE", 4172: "mAU", 4213: "DAD1A,Sig=230,4 Ref=off"}
    data = _agilent_header(b"179", 6144, "mix", "26-Jan-22, 19:49:32", fields)
    data += np.tile(TRACE, 10).astype("<f8").tobytes()
    struct.pack_into(">Iff", data, 278, -(-len(data) // 512) - 2, 0, 600 * 299)
    struct.pack_into(">d", data, 4732, 1)
    return write(folder / "mix.D/DAD1A.ch", bytes(data))


def chemstation_csv(folder):
    return write(folder / "mix.D/DAD1.CSV", ",220,230,240\r\n" + rows(TIME, CUBE), "utf-16")


def openlab(folder):
    signal = (
        "<Signal><TraceId>{}</TraceId><Description>{},x</Description><Units>mAU</Units>{}</Signal>"
    )
    factor = "<ScaleFactor>0.001</ScaleFactor>"
    signals = signal.format("c", "DAD1A", "")
    signals += signal.format("u", "DAD1I", "<NumberOfRecords>30</NumberOfRecords>" + factor)
    members = {
        "injection.acmd": '<ACMD xmlns="urn:schemas-agilent-com:acmd20"><InjectionInfo>'
        "<SampleName>mix</SampleName><RunDateTime>2022-01-26T19:49:32.1234567</RunDateTime>"
        f"<Signals>{signals}</Signals></InjectionInfo></ACMD>",
        "c.CH": ch_bytes(),
        "u.UV": uv_bytes(scale=1000 / 8),
    }
    with zipfile.ZipFile(folder / "mix.dx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return folder / "mix.dx"


def masshunter(folder):
    from rainbow.agilent import masshunter as layout

    def header(suffix, size):
        return bytearray(struct.pack("<H", layout._DAD_TAGS[suffix]).ljust(size, b"\0"))

    index, spectra = header(".sd", 256), header(".sp", layout._DAD_HEADER_SIZE)
    struct.pack_into("<I", index, layout._SD_DATA_OFFSET, len(index))
    struct.pack_into("<I", index, layout._SD_NUM_RECORDS, len(TIME))
    for time, spectrum in zip(TIME, CUBE, strict=True):
        record = bytearray(layout._SD_RECORD_SIZE)
        for form, offset, value in [
            ("<d", layout._SD_RETENTION_TIME, time),
            ("<I", layout._SD_SP_OFFSET, len(spectra)),
            ("<I", layout._SD_SP_NBYTES, 40),
            ("<I", layout._SD_NUM_WAVELENGTHS, 3),
            ("<d", layout._SD_WAVELENGTH_START, 220),
            ("<d", layout._SD_WAVELENGTH_END, 240),
        ]:
            struct.pack_into(form, record, offset, value)
        index += record
        spectra += struct.pack("<5d", 220, 10, *spectrum)
    field = "<Field><Name>{}</Name><Value>{}</Value></Field>"
    about = field.format("Sample Name", "mix") + field.format("AcqTime", "2022-01-26T19:49:32")
    write(folder / "mix.d/AcqData/sample_info.xml", f"<SampleInfo>{about}</SampleInfo>")
    write(folder / "mix.d/AcqData/DAD1.sd", bytes(index))
    return write(folder / "mix.d/AcqData/DAD1.sp", bytes(spectra))


def masslynx(folder):
    """Holds 8 times the cube, as integers with no unit."""
    index = b"".join(struct.pack("<II4xf6x", 18 * n, 3, time) for n, time in enumerate(TIME))
    pairs = b"".join(
        struct.pack("<hI", round(8 * value), round(wavelength * 2**15) << 9 | 8 << 4)
        for spectrum in CUBE
        for wavelength, value in zip(WAVELENGTH, spectrum, strict=True)
    )
    header = "$$ Acquired Name: mix\n$$ Acquired Date: 26-Jan-2022\n$$ Acquired Time: 19:49:32\n"
    write(folder / "mix.raw/_HEADER.TXT", header)
    write(folder / "mix.raw/_FUNCTNS.INF", b"\x0c".ljust(416, b"\0"))
    write(folder / "mix.raw/_FUNC001.IDX", index)
    return write(folder / "mix.raw/_FUNC001.DAT", pairs)


def andi(folder, unit="", step=0.6, delay=0.0, values=TRACE):
    with scipy.io.netcdf_file(folder / "mix.cdf", "w") as file:
        file.retention_unit = unit
        file.sample_name, file.detector_unit = "mix", "AU"
        file.injection_date_time_stamp = "20220126194932+0000"
        file.createDimension("point_number", len(values))
        file.createVariable("ordinate_values", "d", ("point_number",))[:] = values / 1000
        file.createVariable("actual_sampling_interval", "d", ()).data[...] = step
        file.createVariable("actual_delay_time", "d", ()).data[...] = delay
    return folder / "mix.cdf"


def shimadzu(folder):
    text = (
        "[Header]\r\nApplication Name,LabSolutions\r\nOutput Date,1/27/2022\r\n\r\n"
        "[Sample Information]\r\nAcquired,1/26/2022 7:49:32 PM\r\nSample Name,mix\r\n\r\n"
        "[LC Chromatogram(Detector A-Ch1)]\r\n# of Points,2\r\nIntensity Units,mV\r\n"
        "Intensity Multiplier,0.001\r\nR.Time (min),Intensity\r\n0.0,2000\r\n0.1,3000\r\n\r\n"
        "[PDA 3D]\r\n# of Wavelength Axis Points,3\r\n# of Time Axis Points,30\r\n"
        "R.Time (min)\r\n     ,22000,23000,24000\r\n" + rows(TIME, CUBE * 1000, form="{:g}")
    )
    return write(folder / "mix.txt", text)


def empower(folder):
    text = (
        '"Date Acquired"\t"SampleName"\t"Det. Units"\t"Volume (µL)"\r'
        '"1/26/2022 7:49:32 PM CET"\t"mix"\t"AU"\t"5"\rWavelength\t  220\t230\t240\rTime\r'
    )
    body = rows(TIME, CUBE / 1000, separator="\t", end="\r", form="{:.6f}")
    return write(folder / "mix.arw", text + body, "cp1252")


def chromeleon(folder):
    text = (
        "File Path\tchrom://here\r\n\r\nInjection Information:\r\nInjection\tmix\r\n"
        "Injection Date\t26.01.2022\r\nInjection Time\t19:49:32\r\nVolume (µl)\t25,0\r\n\r\n"
        "Chromatogram Data Information:\r\nData Points\t30\r\nSignal Max.\t99,875\r\n\r\n"
        "Chromatogram Data:\r\nTime (min)\tStep (s)\tValue (mAU)\r\n"
    )
    body = rows(TIME, 0.6 + 0 * TIME, TRACE, separator="\t").replace(".", ",")
    return write(folder / "mix.txt", text + body.replace("0,600", "n.a.", 1), "cp1252")


def jcamp_block(table, count, y_units="ABSORBANCE", first=1, last=None, factor=1):
    return (
        f"##TITLE= mix\n##JCAMP-DX= 4.24 $$ simulated\n##XUNITS= NANOMETERS\n##YUNITS= {y_units}\n"
        f"##YFACTOR= {factor}\n##FIRSTX= {first}\n##LASTX= {last or count}\n##NPOINTS= {count}\n"
        f"##XYDATA= (X++(Y..Y))\n{table}\n##END=\n"
    )


def jcamp(folder):
    table = rows(X[::5], TRACE.reshape(-1, 5) * 8, separator=" ", end="\n", form="{:g}")
    return write(folder / "mix.jdx", jcamp_block(table, 30, first=400, last=371, factor=0.125))


def cary(folder):
    text = "mix,,\r\nWavelength (nm),Abs,\r\n" + rows(X, TRACE, end=",\r\n")
    return write(
        folder / "mix.csv", text + "\r\nmix,\r\nmix\r\nCollection Time: 1/26/2022 7:49:32 PM\r\n"
    )


def ocean(folder):
    text = "Date: Wed Jan 26 19:49:32 CET 2022\r\nNumber of Pixels in Spectrum: 30\r\n"
    body = rows(X, TRACE, separator="\t").replace(".", ",")
    return write(folder / "mix.txt", f"{text}>>>>>Begin Spectral Data<<<<<\r\n{body}")


def jasco(folder):
    text = (
        "TITLE\tmix\r\nORIGIN\tJASCO\r\nDATE\t22/01/26\r\nTIME\t19:49:32\r\nXUNITS\tNANOMETERS\r\n"
        "YUNITS\tABSORBANCE\r\nNPOINTS\t30\r\nXYDATA\r\n"
    )
    return write(folder / "mix.txt", text + rows(X, TRACE, separator="\t"))


def table(folder):
    return write(folder / "mix.csv", "time,220,230,240\n" + rows(TIME, CUBE))


def workbook(folder, cells=None):
    book = openpyxl.Workbook()
    for row in cells or [["time", 220, 230, 240], *np.column_stack([TIME, CUBE]).tolist()]:
        book.active.append(row)
    book.save(folder / "mix.xlsx")
    return folder / "mix.xlsx"
