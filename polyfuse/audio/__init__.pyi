from .decoding import Recording as Recording
from .framing import Analysis as Analysis
from .framing import Framing as Framing
from .memory import Sound as Sound
from .speech import levelled as levelled
from .waveform import Waveform as Waveform
